"""From captures to stored runs."""
