"""Traces of a block or a script, and timers."""
