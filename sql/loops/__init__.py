"""Finds the iterations of a loop that has no step annotations. docs/steps.md has the rules."""
