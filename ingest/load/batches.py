"""Stores many small captures through one stage.

Planning the per-run SQL takes ten times longer than running it on a small capture, so a batch
shares one pass. Whatever is out of the ordinary is left to the loader, a capture at a time.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import duckdb

from ...sql import catalog, warehouse
from ...sql.errors import CaptureError
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ..find.discovery import Capture
from ..readers import Role
from ..stage import Stage
from . import loader

_SMALL_BYTES = 4 << 20
_BATCH_BYTES, _BATCH_CAPTURES = 32 << 20, 100
_BATCHES_IN_FLIGHT = 3

# For each table keyed by number, the column and table that tell a row's run.
_OWNERS = {
    "_events": ("line_id", "_lines"),
    "_plain_events": ("line_id", "_lines"),
    "_event_stats": ("stat_id", "_stat_names"),
    "_step_ops": ("op_id", "_ops"),
}


@dataclass
class _Batch:
    """A stage, and for each capture in it its run's id and its first event's."""

    digests: dict[Capture, list[str]]
    stage: Stage = field(default_factory=Stage)
    ids: dict[Capture, tuple[str, int]] = field(default_factory=dict)


def load_small(
    path: Path, captures: list[Capture], description: Description
) -> Iterator[tuple[Capture, Run | None]]:
    """Each capture in order, with its run if it was stored here.

    One batch is decoded while the one before it is computed and stored. Two decoders would mostly
    wait for each other's GIL.
    """
    with ThreadPoolExecutor(1) as computer, ThreadPoolExecutor(1) as decoder:
        create = partial(computer.submit, warehouse.ensure_exists, path)

        def prepare(digests: dict[Capture, list[str]]) -> Future[_Batch | None]:
            return computer.submit(_compute, _decode(digests, description, create))

        waiting: deque[tuple[list[Capture], Future[Future[_Batch | None]]]] = deque()
        groups = deque(_groups(captures))
        while groups or waiting:
            while groups and len(waiting) < _BATCHES_IN_FLIGHT:
                group = groups.popleft()
                waiting.append((group, decoder.submit(prepare, _new_digests(path, group))))
            group, preparing = waiting.popleft()
            stored: dict[Capture, Run] = {}
            if batch := preparing.result().result():
                with batch.stage:
                    stored = _store(path, batch, description)
            yield from ((capture, stored.get(capture)) for capture in group)


def _groups(captures: list[Capture]) -> Iterator[list[Capture]]:
    batch: list[Capture] = []
    total = 0
    for capture in captures:
        size = _size(capture)
        if batch and (total + size > _BATCH_BYTES or len(batch) == _BATCH_CAPTURES):
            yield batch
            batch, total = [], 0
        batch.append(capture)
        total += size
    if batch:
        yield batch


def _size(capture: Capture) -> int:
    """A capture that is no small timeline counts as more than a whole batch."""
    with suppress(OSError):
        size = sum(
            file.path.stat().st_size * (20 if file.is_gzipped else 1) for file in capture.files
        )
        if size <= _SMALL_BYTES and capture.files[0].format.role in (Role.CAPTURE, Role.TRACE):
            return size
    return _BATCH_BYTES + 1


def _new_digests(path: Path, group: list[Capture]) -> dict[Capture, list[str]]:
    """The captures that share no file with a stored run or with each other."""
    if len(group) < 2:
        return {}
    digests: dict[Capture, list[str]] = {}
    for capture in group:
        with suppress(CaptureError):
            digests[capture] = [loader.digest_of(file) for file in capture.files + capture.copies]
    seen: set[str] = set()
    if path.exists():
        with warehouse.reading(path) as connection:
            seen = _known(connection, digests)
    new = {}
    for capture, own in digests.items():
        if seen.isdisjoint(own):
            new[capture] = own
        seen.update(own)
    return new


def _decode(
    digests: dict[Capture, list[str]], description: Description, on_first: Callable[[], object]
) -> _Batch | None:
    while len(digests) > 1:
        batch = _Batch(digests)
        stage = batch.stage
        try:
            for capture, own in digests.items():
                read = Counter(own[: len(capture.files)])
                stage.begin_run(loader.Contents(read, read).run_id)
                batch.ids[capture] = (stage.run_id, stage.reserve("event_id", 0))
                loader.read_files(capture, own, stage, lambda _: None)
                loader.add_run_row(stage, description.program, loader.modified_at(capture))
                if len(batch.ids) == 1:
                    on_first()
        except CaptureError:
            stage.close()
            del digests[capture]  # it has left rows behind, so the others start afresh
        except (duckdb.Error, OSError):
            stage.close()
            break
        else:
            return batch
    return None


def _compute(batch: _Batch | None) -> _Batch | None:
    if batch:
        try:
            loader.compute_all(batch.stage)
        except (duckdb.Error, OSError):
            batch.stage.close()
            return None
    return batch


def _known(connection: warehouse.Connection, digests: dict[Capture, list[str]]) -> set[str]:
    found = connection.execute(
        "SELECT digest FROM _files WHERE digest IN (SELECT unnest(?))",
        [[digest for own in digests.values() for digest in own]],
    )
    return {digest for (digest,) in found.fetchall()}


def _store(path: Path, batch: _Batch, description: Description) -> dict[Capture, Run]:
    with warehouse.writing(path, batch.stage.connection) as connection:
        # Asked again under the lock, as some may have been stored meanwhile.
        known = _known(connection, batch.digests)
        taken = {name for (name,) in connection.execute("SELECT name FROM _runs").fetchall()}
        stored = {}
        for capture, (run_id, _) in batch.ids.items():
            if known.isdisjoint(batch.digests[capture]):
                stored[capture] = Run(run_id, runs.name_not_among(taken, capture.name), "added")
                taken.add(stored[capture].name)
        if stored:
            loader.register(connection, {run.run_id: run for run in stored.values()}, description)
            _copy_in(connection, [batch.ids[capture] for capture in stored])
        return stored


def _copy_in(connection: warehouse.Connection, ids: list[tuple[str, int]]) -> None:
    run_ids, first_event_ids = map(list, zip(*ids, strict=True))
    connection.execute(
        "CREATE TEMP TABLE chosen AS "
        "SELECT unnest(?) AS run_id, unnest(?) AS run_key, unnest(?) AS first_event_id",
        [run_ids, [catalog.run_key(run_id) for run_id, _ in ids], first_event_ids],
    )
    for table in loader.filled_tables(connection, catalog.RAW_TABLES + catalog.MODEL_TABLES):
        select = (
            f"FROM memory.{table} AS t SEMI JOIN chosen USING (run_id) ORDER BY run_id, t.rowid"
        )
        if table in _OWNERS:
            column, owner = _OWNERS[table]
            renumber = (
                "" if table == "_step_ops" else "REPLACE (event_id - first_event_id AS event_id)"
            )
            select = (
                f"SELECT c.run_key, t.* {renumber} FROM memory.{table} AS t "
                f"JOIN memory.{owner} AS o USING ({column}) JOIN chosen AS c ON c.run_id = o.run_id"
            )
        connection.execute(f"INSERT INTO warehouse.{table} BY NAME {select}")
