"""The results of measuring a function."""
