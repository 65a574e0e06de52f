"""The demo's example models. Private."""
