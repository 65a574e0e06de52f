"""Performance reports: compilation, loads and predictions."""
