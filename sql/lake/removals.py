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
class RunState:
    generation: int = 0
    is_removed: bool = False


def states(folder: Folder) -> dict[str, RunState]:
    """The state of each run that was ever removed."""
    found: dict[str, RunState] = {}
    for mark in filter(None, map(_MARK.fullmatch, folder.listing("removed"))):
        number, is_removed = int(mark[2]), mark[3] == "removed"
        state = RunState(number if is_removed else number + 1, is_removed)
        found[mark[1]] = max(state, found.get(mark[1], state))
    return found


def state_of(folder: Folder, run_id: str) -> RunState:
    generation = 0
    while folder.read(_name(run_id, generation, "removed")) is not None:
        if folder.read(_name(run_id, generation, "restored")) is None:
            return RunState(generation, is_removed=True)
        generation += 1
    return RunState(generation)


def mark_removed(folder: Folder, run_id: str, state: RunState, digests: Iterable[str]) -> None:
    """The mark lists the run's file digests, as the same capture may come again under another
    id."""
    folder.write(_name(run_id, state.generation, "removed"), "\n".join(sorted(digests)).encode())


def mark_restored(folder: Folder, run_id: str, state: RunState) -> None:
    folder.write(_name(run_id, state.generation, "restored"), b"")


def removed_digests(folder: Folder) -> list[set[str]]:
    """The file digests of each run that is removed now."""
    gone = [
        _name(run, state.generation, "removed")
        for run, state in states(folder).items()
        if state.is_removed
    ]
    return [
        set((content or b"").decode(errors="replace").split()) for content in folder.read_all(gone)
    ]


def _name(run_id: str, generation: int, event: str) -> str:
    return f"removed/{run_id}.{generation}.{event}"
