"""The marks that keep a deleted run out of a lake until someone asks for it back.

A run lives in *generations*. `removed/RUN_ID.N.removed` ends generation N, and `RUN_ID.N.restored`
begins the next. No two generations share a manifest or a data
file. So whatever a slow writer or a slow deletion still does, it cannot harm what readers see.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .folder import Folder

_MARK = re.compile(r"([0-9a-f]{16})\.(\d{1,9})\.(removed|restored)")


@dataclass(frozen=True, order=True)
class Life:
    generation: int = 0
    is_removed: bool = False


def lives(folder: Folder) -> dict[str, Life]:
    """Of the runs that were ever removed."""
    found: dict[str, Life] = {}
    for mark in filter(None, map(_MARK.fullmatch, folder.listing("removed"))):
        number, is_removed = int(mark[2]), mark[3] == "removed"
        life = Life(number if is_removed else number + 1, is_removed)
        found[mark[1]] = max(life, found.get(mark[1], life))
    return found


def life_of(folder: Folder, run_id: str) -> Life:
    generation = 0
    while folder.read(_name(run_id, generation, "removed")) is not None:
        if folder.read(_name(run_id, generation, "restored")) is None:
            return Life(generation, is_removed=True)
        generation += 1
    return Life(generation)


def mark_removed(folder: Folder, run_id: str, life: Life, digests: Iterable[str]) -> None:
    """With its files' digests, as the same capture may come again under another id."""
    folder.write(_name(run_id, life.generation, "removed"), "\n".join(sorted(digests)).encode())


def mark_restored(folder: Folder, run_id: str, life: Life) -> None:
    folder.write(_name(run_id, life.generation, "restored"), b"")


def removed_digests(folder: Folder) -> list[set[str]]:
    """Of each run that is removed now."""
    gone = [
        _name(run, life.generation, "removed")
        for run, life in lives(folder).items()
        if life.is_removed
    ]
    return [
        set((content or b"").decode(errors="replace").split()) for content in folder.read_all(gone)
    ]


def _name(run_id: str, generation: int, event: str) -> str:
    return f"removed/{run_id}.{generation}.{event}"
