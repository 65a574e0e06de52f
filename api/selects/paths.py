"""SQL for paths such as scopes, whose parts are joined by slashes."""


def enclosing_paths(column: str) -> str:
    """An expression that gives a row for the path, and one for each path above it."""
    parts = f"string_split({column}, '/')"
    return f"unnest([array_to_string({parts}[:n], '/') FOR n IN generate_series(1, len({parts}))])"
