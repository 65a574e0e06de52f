"""Collects the captures of a distributed job's processes in a folder that they share.

The folder is under the log folder, or beside the warehouse. In its `.ranks`, each process has a
file RANK.tracing while it traces. It then submits its capture, writes RANK.json, and has
RANK.storing until it is done. Every wait has a timeout, as the other processes may be untraced,
dead or on another disk. A process that comes after the run was stored adds itself to that run.
"""

import json
import os
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ....sql.engine.locations import is_lake
from ...find import sources
from ...readers.notes import Notes
from .tracers import Job

_START_WAIT_S, _SUBMIT_WAIT_S, _STORE_WAIT_S = 3.0, 30.0, 120.0
_POLL_S = 0.05

_visits: Counter[str] = Counter()


def join_rendezvous(
    job: Job, call_site: str, stamp: str, warehouse: Path, log_dir: Path | None
) -> "Rendezvous":
    """Processes share a rendezvous if each is at the same `call_site` for the nth time."""
    _visits[call_site] += 1
    name = f"opledger-{stamp}-{secrets.token_hex(4)}"
    with suppress(RuntimeError):  # the coordinator is gone
        name = job.agree(f"opledger/{call_site}/{_visits[call_site]}", name)
    spool = None if is_lake(warehouse) else Path(f"{warehouse}.ranks", name)
    return Rendezvous(job.rank, job.size, log_dir and log_dir / name, spool)


class Rendezvous:
    def __init__(self, rank: int, size: int, log: Path | None, spool: Path | None) -> None:
        self._rank, self._size = rank, size
        self._log, self._spool = log, spool
        self._places: list[Path] = []
        for place in filter(None, (log, spool)):
            with suppress(OSError):
                (place / ".ranks").mkdir(parents=True, exist_ok=True)
                self._mark(place, "tracing").touch()
                self._places.append(place)

    def submit(self, own: Path, notes: Notes) -> tuple[Path, list[Notes]]:
        """Moves this process's capture out of `own`. Returns the folder to store, and its notes."""
        if not self._places:
            return own, [notes]
        _wait(lambda: any(len(_ranks(p)) == self._size for p in self._places), _START_WAIT_S)
        place = max(self._places, key=lambda each: len(_ranks(each)))
        # The xplane goes first, so that its JSON is never taken for all there is.
        for file in sorted(sources.walk(own), key=lambda file: ".xplane." not in file.name):
            for each in {place, self._log or place}:
                self._put(file, each)
        draft = self._mark(place, "draft")
        draft.write_text(json.dumps(asdict(notes)))
        draft.replace(self._mark(place, "json"))
        self._mark(place, "tracing").replace(self._mark(place, "storing"))
        shutil.rmtree(own, ignore_errors=True)

        _wait(lambda: not _ranks(place, "tracing"), _SUBMIT_WAIT_S)
        # The lowest rank stores the run. The others then find it stored, unless their warehouse
        # differs.
        first = min(_ranks(place, "json"))
        _wait(lambda: first == self._rank or first not in _ranks(place, "storing"), _STORE_WAIT_S)
        return place, self._notes_in(place)

    def leave(self, *, keep: bool = False) -> Path | None:
        """Returns this capture's log folder. The last to leave clears away what was beside the
        warehouse, unless any was told to `keep` it."""
        for place in self._places:
            with suppress(OSError):
                if keep and self._mark(place, "storing").exists():
                    self._mark(place, "kept").touch()
                for state in ("tracing", "storing"):
                    self._mark(place, state).unlink(missing_ok=True)
                if place == self._log:
                    (place / ".ranks").rmdir()
                    place.rmdir()
                elif not any(_ranks(place, state) for state in ("tracing", "storing", "kept")):
                    shutil.rmtree(place)
                    place.parent.rmdir()
        return self._log

    def _mark(self, place: Path, state: str) -> Path:
        return place / ".ranks" / f"{self._rank}.{state}"

    def _put(self, file: Path, place: Path) -> None:
        folder = place / "plugins" / "profile" / place.name.split("-")[1]
        folder.mkdir(parents=True, exist_ok=True)
        draft = self._mark(place, "draft")
        try:
            os.link(file, draft)
        except OSError:
            shutil.copyfile(file, draft)
        draft.replace(folder / f"rank{self._rank}-{file.name}")

    def _notes_in(self, place: Path) -> list[Notes]:
        present = sorted(_ranks(place, "json"))
        texts = [(place / ".ranks" / f"{rank}.json").read_text() for rank in present]
        notes = [Notes(**json.loads(text)) for text in texts]
        if len(present) < self._size:
            message = (
                f"The run holds {len(present)} of the job's {self._size} processes. For all, trace "
                "in each at the same line, with a warehouse or a log folder that they share, or "
                "ingest their log folders with --join."
            )
            notes.append(Notes(warnings=[("missing_ranks", message)]))
        return notes


def _ranks(place: Path, state: str = "*") -> set[int]:
    return {int(file.stem) for file in place.glob(f".ranks/[0-9]*.{state}")}


def _wait(is_ready: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_ready() and time.monotonic() < deadline:
        time.sleep(_POLL_S)
