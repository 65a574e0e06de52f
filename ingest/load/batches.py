"""Captures that go through one stage and one transaction. A large capture is a batch of one.

Planning the per-run SQL takes ten times longer than running it on a small capture, so small ones
share one pass.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from ...sql import warehouse
from ...sql.engine.errors import CaptureError, OpledgerError
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ..find.captures import Capture
from ..readers.files import Progress, Role
from ..stage import Stage
from .identity import Identity, identify
from .matching import RelatedRuns, Restore
from .reading import read_files

log = logging.getLogger("opledger")

_SMALL_BYTES = 4 << 20
_BATCH_BYTES, _BATCH_CAPTURES = 32 << 20, 100


@dataclass
class Member:
    capture: Capture
    identity: Identity
    program: str | None
    outcome: Run | CaptureError | None = None


class Batch:
    """Each step passes over the members that have an outcome already."""

    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self.stage: Stage | None = None

    @property
    def pending(self) -> list[Member]:
        return [member for member in self.members if member.outcome is None]

    def look_up(self, path: Path, description: Description, restore: Restore) -> None:
        """Gives an outcome to the captures that are stored already or were removed, to skip
        decoding them."""
        if not path.exists():
            return
        with warehouse.reading(path) as connection:
            identities = [member.identity for member in self.members]
            related = RelatedRuns(connection, identities, restore, description.program)
            self.members = [
                part
                for member in self.members
                for part in _split_by_stored_runs(member, related, description)
            ]
            for member in self.members:
                run = related.match(member.identity)
                runs.check_name_is_free(connection, description.name, run.run_id if run else "")

    def decode(
        self,
        progress: Progress = lambda _: None,
        extend: Callable[[Stage], None] = lambda _: None,
        new_stage: Callable[[], Stage] = Stage,
    ) -> None:
        while self.stage is None and (pending := self.pending):
            self.stage = stage = new_stage()
            for member in pending:
                capture = member.capture
                try:
                    stage.begin_run(member.identity.run_id)
                    read_files(capture, member.identity.files, stage, progress)
                    extend(stage)
                    with capture.files[0].named_in_errors():
                        stage.end_run(capture.name, member.program, capture.likely_start())
                except CaptureError as error:
                    self.close()  # it has left rows behind, so the others start afresh
                    if self._is_culprit_unknown(error):
                        return
                    member.outcome = error
                    break

    def compute(self) -> None:
        """If it fails for several captures, they stay pending, to be tried apart."""
        if self.stage:
            first = self.pending[0]
            try:
                with first.capture.files[0].named_in_errors():
                    self.stage.compute()
            except CaptureError as error:
                self.close()
                if not self._is_culprit_unknown(error):
                    first.outcome = error

    def refuse_those_without_ops(self) -> None:
        query = "SELECT run_id FROM _model_warnings WHERE code = 'no_ops'"
        empty = self.stage.connection.execute(query).fetchall() if self.stage else []
        for member in self.pending:
            if (member.identity.run_id,) in empty:
                member.outcome = CaptureError(
                    f"{member.capture.files[0].shown_as} holds no ops of a known profiler. It was "
                    "not stored. To query its raw events, store it with `opledger ingest`."
                )

    def close(self) -> None:
        if self.stage:
            self.stage.close()
            self.stage = None

    def _is_culprit_unknown(self, error: CaptureError) -> bool:
        """DuckDB works on all members' rows at once, so its errors do not say whose were bad."""
        return len(self.pending) > 1 and isinstance(error.__cause__, duckdb.Error | OSError)


def _split_by_stored_runs(
    whole: Member, related: RelatedRuns, description: Description
) -> list[Member]:
    members = []
    for capture, identity in related.parts(whole.capture, whole.identity):
        members.append(member := Member(capture, identity, whole.program))
        if (run := related.match(identity)) is None:
            if related.was_removed(identity):
                member.outcome = Run(identity.run_id, capture.name, "removed")
        elif run.status == "known":
            member.outcome = run
        elif member.program is None:
            member.program = related.details(run).given_program
    if sum(not isinstance(m.outcome, Run) or m.outcome.status == "known" for m in members) > 1:
        apart = (
            f"The files of {whole.capture.name} belong together, but some are already stored apart "
            "from the others. To have one run, remove those runs and ingest again with --restore."
        )
        if description.name is not None:
            raise OpledgerError(f"{apart} Nothing was stored.")
        log.warning(apart)
    return members


def batches(captures: Iterable[Capture], program: str | None) -> Iterator[Batch | CaptureError]:
    """In order. A capture that shares a file with an earlier one is a batch by itself, which waits
    until that one is stored."""
    members: list[Member] = []
    total, seen = 0, set[str]()
    for capture in captures:
        size = _size(capture)
        try:
            member = Member(capture, identify(capture, is_small=size <= _SMALL_BYTES), program)
        except CaptureError as error:
            yield error
            continue
        if not seen.isdisjoint(member.identity.files.digests):
            size = _BATCH_BYTES + 1
        seen |= member.identity.files.digests
        if members and (total + size > _BATCH_BYTES or len(members) == _BATCH_CAPTURES):
            yield Batch(members)
            members, total = [], 0
        members.append(member)
        total += size
        if total > _BATCH_BYTES:  # now, while its files are still cached from hashing
            yield Batch(members)
            members, total = [], 0
    if members:
        yield Batch(members)


def _size(capture: Capture) -> int:
    """Its size for batching. Anything but a small timeline counts as more than a whole batch."""
    with suppress(OSError):
        size = sum(
            file.path.stat().st_size * (20 if file.is_packed else 1) for file in capture.files
        )
        if size <= _SMALL_BYTES and capture.files[0].format.role in (Role.CAPTURE, Role.TRACE):
            return size
    return _BATCH_BYTES + 1
