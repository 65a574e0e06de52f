"""From what the user named to captures: folders, archives and URLs."""
