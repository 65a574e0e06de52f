"""Takes captures to stored runs, a batch at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ...sql import warehouse
from ...sql.engine import scratch
from ...sql.engine.errors import CaptureError
from ...sql.store import creating, runs
from ...sql.store.runs import Description, Run
from ..find.captures import Capture
from ..readers.files import Role
from ..stage import Stage
from . import restoring, storing
from .batches import Batch, batches
from .matching import RESTORE_NOTHING, Restore
from .rebuilding import apply_program

Outcome = Run | CaptureError

_BATCHES_IN_FLIGHT = 3
_COMPUTED_SHARE = 0.85


def load(
    path: Path,
    captures: Sequence[Capture],
    description: Description,
    progress: Callable[[Capture, float], None] = lambda *_: None,
    extend: Callable[[Stage], None] = lambda _: None,
    restore: Restore = RESTORE_NOTHING,
    new_stage: Callable[[], Stage] = Stage,
    needs_ops: bool = False,
) -> Iterator[Outcome]:
    """An outcome for each run that the captures are in. `extend` adds what a live collector knows
    beyond the files. With `needs_ops`, a capture that has none is refused."""
    warehouse.refuse_lake(path)
    with scratch.folder() as folder, creating.in_background(path, folder) as create:
        loader = _Loader(path, description, progress, extend, restore, create, new_stage, needs_ops)
        for are_exports, alike in groupby(
            captures, lambda c: c.files[0].format.role == Role.EXPORT
        ):
            if are_exports:
                yield from map(loader.load_export, alike)
            else:
                yield from loader.load_all(batches(alike, description.program))


def load_capture(
    path: Path,
    capture: Capture,
    description: Description,
    extend: Callable[[Stage], None] = lambda _: None,
) -> Run:
    outcome, *_ = load(path, [capture], description, extend=extend)
    if isinstance(outcome, CaptureError):
        raise outcome
    return outcome


@dataclass
class _Loader:
    path: Path
    description: Description
    progress: Callable[[Capture, float], None]
    extend: Callable[[Stage], None]
    restore: Restore
    create_warehouse: Callable[[], None]
    new_stage: Callable[[], Stage]
    needs_ops: bool

    def load_export(self, capture: Capture) -> Outcome:
        self.progress(capture, 0)
        try:
            return restoring.restore(self.path, capture.files[0], self.description, self.restore)
        except CaptureError as error:
            return error

    def load_all(self, found: Iterator[Batch | CaptureError]) -> Iterator[Outcome]:
        """One batch is decoded while the one before it is computed and stored. Two decoders would
        mostly wait for each other's GIL."""
        with (
            ExitStack() as held,
            ThreadPoolExecutor(1) as computer,
            ThreadPoolExecutor(1) as decoder,
        ):

            def prepare(batch: Batch) -> Future[None]:
                batch.decode(extend=self.extend, new_stage=self.new_stage)
                return computer.submit(batch.compute)

            waiting: deque[tuple[Batch, Future[Future[None]]]] = deque()

            def finish(leaving: int) -> Iterator[Outcome]:
                while len(waiting) > leaving:
                    batch, preparing = waiting.popleft()
                    self.progress(batch.members[0].capture, 0)
                    preparing.result().result()
                    yield from self._store(batch)

            for batch in found:
                if isinstance(batch, CaptureError):
                    yield batch
                elif len(batch.members) == 1:
                    yield from finish(0)
                    yield from self._load_alone(batch)
                else:
                    held.callback(batch.close)
                    batch.look_up(self.path, self.description, self.restore)
                    waiting.append((batch, decoder.submit(prepare, batch)))
                    yield from finish(_BATCHES_IN_FLIGHT - 1)
            yield from finish(0)

    def _load_alone(self, batch: Batch) -> list[Outcome]:
        """On this thread, where Ctrl-C reaches it, and with no other stage's memory in use."""
        capture = batch.members[0].capture
        with closing(batch):
            self.progress(capture, 0)
            batch.look_up(self.path, self.description, self.restore)
            batch.decode(lambda done: self.progress(capture, done), self.extend, self.new_stage)
            batch.compute()
            self.progress(capture, _COMPUTED_SHARE)
            return self._store(batch)

    def _store(self, batch: Batch) -> list[Outcome]:
        known = [
            (each, each.outcome)
            for each in batch.members
            if isinstance(each.outcome, Run) and each.outcome.status == "known"
        ]
        for (member, _), run in zip(
            known, self._redescribe([run for _, run in known]), strict=True
        ):
            member.outcome = run
        if self.needs_ops:
            batch.refuse_those_without_ops()
        if batch.stage and batch.pending:
            self.create_warehouse()
            staged = batch.pending
            identities = [member.identity for member in staged]
            stored = storing.store(
                self.path, batch.stage.connection, identities, self.description, self.restore
            )
            batch.close()
            stored_meanwhile = [run for run in stored if run.status == "known"]
            apply_program(self.path, stored_meanwhile, self.description.program)
            for member, run in zip(staged, stored, strict=True):
                member.outcome = run
        outcomes: list[Outcome] = []
        for member in batch.members:
            if member.outcome is None:
                outcomes += self._load_alone(Batch([member]))
            else:
                outcomes.append(member.outcome)
        return outcomes

    def _redescribe(self, known: list[Run]) -> list[Run]:
        if not known or self.description == Description():
            return known
        apply_program(self.path, known, self.description.program)
        with warehouse.writing(self.path) as connection:
            return runs.describe(connection, known, self.description)
