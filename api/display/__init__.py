"""How results read, for the commands, the app, reports and notebooks alike."""
