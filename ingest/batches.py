"""Stores many small captures through one stage.

Planning the per-run SQL takes ten times longer than running it on a small capture, so a batch
shares one pass. Whatever is out of the ordinary is left to the loader, a capture at a time.
"""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

from opledger.ingest import loader
from opledger.ingest.discovery import Capture
from opledger.ingest.readers import Role
from opledger.ingest.stage import Stage
from opledger.sql import catalog, runs, warehouse
from opledger.sql.errors import CaptureError
from opledger.sql.runs import Description, Run

_SMALL_BYTES = 4 << 20
_BATCH_BYTES, _BATCH_CAPTURES = 32 << 20, 50
_WORKERS = 2

# For each table keyed by number, the column and table that tell a row's run.
_OWNERS = {
    "_events": ("line_id", "_lines"),
    "_plain_events": ("line_id", "_lines"),
    "_event_stats": ("stat_id", "_stat_names"),
    "_step_ops": ("op_id", "_ops"),
}

# A new capture's id, its files' digests, and its first event's id in the stage.
_Staged = dict[Capture, tuple[str, list[str], int]]
# A run's id, key, name, time of ingest and first event's id.
_Chosen = tuple[str, int, str, datetime, int]


def load_small(
    path: Path, captures: list[Capture], description: Description
) -> Iterator[tuple[Capture, Run | None]]:
    """Each capture in order, with its run if it was stored here."""
    with ThreadPoolExecutor(_WORKERS) as workers:
        waiting: deque[tuple[list[Capture], Future[tuple[Stage, _Staged] | None]]] = deque()
        batches = deque(_batches(captures))
        while batches or waiting:
            while batches and len(waiting) < _WORKERS:
                batch = batches.popleft()
                waiting.append((batch, workers.submit(_stage, path, batch, description)))
            batch, staging = waiting.popleft()
            stored: dict[Capture, Run] = {}
            if prepared := staging.result():
                with prepared[0]:
                    stored = _store(path, *prepared, description)
            yield from ((capture, stored.get(capture)) for capture in batch)


def _batches(captures: list[Capture]) -> Iterator[list[Capture]]:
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


def _stage(
    path: Path, batch: list[Capture], description: Description
) -> tuple[Stage, _Staged] | None:
    if len(batch) < 2:
        return None
    digests: dict[Capture, list[str]] = {}
    for capture in batch:
        with suppress(CaptureError):
            digests[capture] = [loader.digest_of(file) for file in capture.files + capture.copies]
    seen: set[str] = set()
    if path.exists():
        with warehouse.reading(path) as connection:
            seen = _known(connection, [digest for each in digests.values() for digest in each])
    new = {}
    for capture, own in digests.items():
        if seen.isdisjoint(own):
            new[capture] = own
        seen.update(own)
    while len(new) > 1:
        stage, staged = Stage(), {}
        try:
            for capture, own in new.items():
                read = Counter(own[: len(capture.files)])
                stage.begin_run(loader.Contents(read, read).run_id)
                staged[capture] = (stage.run_id, own, stage.reserve("event_id", 0))
                loader.read_files(capture, own, stage, lambda _: None)
                loader.add_run_row(stage, description.program, loader.modified_at(capture))
            loader.compute_all(stage)
        except CaptureError:
            stage.close()
            del new[capture]  # it has left rows behind, so the others start afresh
        except duckdb.Error:
            stage.close()
            break
        else:
            return stage, staged
    return None


def _known(connection: warehouse.Connection, digests: list[str]) -> set[str]:
    found = connection.execute(
        "SELECT digest FROM _files WHERE digest IN (SELECT unnest(?))", [digests]
    )
    return {digest for (digest,) in found.fetchall()}


def _store(
    path: Path, stage: Stage, staged: _Staged, description: Description
) -> dict[Capture, Run]:
    with warehouse.writing(path, stage.connection) as connection:
        # Asked again under the lock, as some may have been stored meanwhile.
        known = _known(connection, [digest for _, own, _ in staged.values() for digest in own])
        taken = {name for (name,) in connection.execute("SELECT name FROM _runs").fetchall()}
        rows: list[_Chosen] = []
        stored, now = {}, datetime.now(UTC).replace(tzinfo=None)
        for capture, (run_id, own, first_event_id) in staged.items():
            if known.isdisjoint(own):
                name = runs.name_not_among(taken, capture.name)
                taken.add(name)
                stored[capture] = Run(run_id, name, "added")
                in_turn = now + timedelta(microseconds=len(rows))
                rows.append((run_id, catalog.run_key(run_id), name, in_turn, first_event_id))
        if rows:
            _copy_in(connection, rows, description)
        return stored


def _copy_in(
    connection: warehouse.Connection,
    rows: list[_Chosen],
    description: Description,
) -> None:
    connection.execute(
        """
        CREATE TEMP TABLE chosen AS
        SELECT unnest(?) AS run_id, unnest(?) AS run_key, unnest(?) AS name,
            unnest(?) AS ingested_at, unnest(?) AS first_event_id
        """,
        [list(column) for column in zip(*rows, strict=True)],
    )
    connection.execute(
        """
        INSERT INTO _runs BY NAME
        SELECT c.* EXCLUDE (first_event_id), r.source, r.started_at, r.given_program,
            false AS is_pruned, ? AS model_version, ? AS model, ? AS given_device_kind,
            map(?::VARCHAR[], ?::VARCHAR[]) AS labels
        FROM chosen AS c JOIN memory._runs AS r USING (run_id)
        """,
        [
            *(catalog.MODEL_VERSION, description.model, description.device_kind),
            *runs.label_lists(description.labels),
        ],
    )
    for table in loader.filled_tables(connection, catalog.RAW_TABLES + catalog.MODEL_TABLES):
        select = f"FROM memory.{table} SEMI JOIN chosen USING (run_id) ORDER BY run_id"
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
