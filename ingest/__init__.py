"""Everything that produces a run: file readers, live collectors and the loader. Private."""
