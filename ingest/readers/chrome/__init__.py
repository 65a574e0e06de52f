"""Chrome traces: the JSON that profilers write for a timeline viewer."""
