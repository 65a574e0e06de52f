"""Joins on nested time ranges, done with NumPy on rows sorted once. SQL would need several
sorts."""
