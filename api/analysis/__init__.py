"""Runs set against each other: diffs, comparisons, histories and the gate."""
