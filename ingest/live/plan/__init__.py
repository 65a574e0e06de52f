"""Compute plans: where each op can run, and what it costs."""
