"""Op-by-op runs, with metric collectors."""
