"""Comparisons between runs: diffs, histories and the regression gate."""
