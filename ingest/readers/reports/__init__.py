"""Other tools' reports, which have no timeline."""
