"""The warehouse: its schema, per-run models and views, and the code that opens it. Private."""
