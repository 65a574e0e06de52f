"""Runs as Parquet files in a shared folder, for DuckDB and for Spark."""
