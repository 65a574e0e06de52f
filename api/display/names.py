"""Shortens a column of names so that they can still be told apart."""

import os
import string
from collections import defaultdict
from collections.abc import Sequence

from .cells import shortened

_HEAD = 10
_MOST_PLACES = 4


def told_apart(names: Sequence[str], width: int) -> list[str]:
    """Each keeps its start and its end. Names that would then read the same show where they
    differ, in place of their start."""
    places: dict[str, list[int]] = {name: [] for name in names}
    for _ in range(min(_MOST_PLACES, width // 5)):
        alike = defaultdict(list)
        for name in places:
            alike[_cut(name, places[name], width)].append(name)
        for group in alike.values():
            if len(group) > 1:
                first_difference = len(os.path.commonprefix(group))  # noqa: RUF071
                for name in group:
                    places[name].append(first_difference)
    return [_cut(name, places[name], width) for name in names]


def _cut(name: str, places: list[int], width: int) -> str:
    if len(name) <= width:
        return name
    if indent := len(name) - len(name.lstrip(" ")):  # a row of a tree
        kept = min(indent, width // 2)
        return " " * kept + _cut(name[indent:], [at - indent for at in places], width - kept)
    if not places:
        head = min(_HEAD, width // 3)
        short = shortened(name, width, head)
        if name[head - width].isdigit():  # the end of layer 13 must not read as layer 3
            return short[: head + 1] + short[head + 1 :].lstrip(string.digits)
        return short
    reach = max(width // (5 * len(places)), 1)
    seen = {at + step for at in places for step in range(-reach, reach)}
    seen |= set(range(len(name) - (width - len(seen) - len(places) - 1), len(name)))
    return "".join(
        letter if at in seen else ("…" if at == 0 or at - 1 in seen else "")
        for at, letter in enumerate(name)
    )
