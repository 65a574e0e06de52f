"""Collectors that measure a running JAX program."""
