"""Records a script at other commits than the one that is checked out."""
