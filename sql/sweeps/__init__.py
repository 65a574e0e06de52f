"""What SQL would need several sorts for, done in one pass over sorted numbers."""
