"""Readers decode a file into a stage's raw tables. They compute no statistics."""
