"""Lays out paths, such as scopes, as a tree."""

from collections.abc import Sequence

from ..tables import Table


def in_order(scopes: Table) -> Table:
    """Rows of scope_stats, each followed by those below it. Siblings keep their order."""
    keys = [(row["side"], row["scope"]) for row in scopes.records()]
    places = {key: place for place, key in enumerate(keys)}

    def way_down(place: int) -> list[int]:
        side, path = keys[place]
        return [places[side, each] for each in (*_above(path), path) if (side, each) in places]

    return Table(scopes.columns, [scopes.rows[n] for n in sorted(range(len(keys)), key=way_down)])


def indented(paths: Sequence[str]) -> list[str]:
    """Each path without the part that its parent shows. One with no parent above it is whole."""
    labels = []
    parents: list[str] = []
    for path in paths:
        while parents and not path.startswith(parents[-1]):
            parents.pop()
        labels.append("  " * len(parents) + path.removeprefix(parents[-1] if parents else ""))
        parents.append(path + "/")
    return labels


def _above(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]
