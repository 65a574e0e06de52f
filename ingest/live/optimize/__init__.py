"""The search for changes that make a function faster."""
