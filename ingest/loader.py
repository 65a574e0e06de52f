"""The one way into the warehouse: stages a run, runs its models, and stores it atomically."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from opledger.ingest.discovery import Capture, find_captures
from opledger.ingest.readers import CaptureFile, Progress, Role
from opledger.ingest.sources import Source, gather
from opledger.ingest.stage import Stage, scratch_folder
from opledger.sql import catalog, runs, warehouse
from opledger.sql.errors import CaptureError, OpledgerError
from opledger.sql.per_run import run_models
from opledger.sql.runs import Description, Run
from opledger.sql.warehouse import Connection

# The share of a capture's progress bar that decoding takes; the rest is the models and the copy.
_DECODE_SHARE = 0.5


@dataclass(frozen=True)
class Contents:
    """The digests of a capture's files: those that are read, and those as well as their copies."""

    read: Counter[str]
    every: Counter[str]

    @property
    def run_id(self) -> str:
        return hashlib.sha256("".join(sorted(self.read.elements())).encode()).hexdigest()[:16]


def load_paths(
    path: Path,
    inputs: Iterable[str | Source],
    description: Description,
    progress: Callable[[str, float], None] = lambda *_: None,
    join_within_s: float = 0,
) -> Iterator[Run | CaptureError]:
    """Stores each capture in turn. One that cannot be read does not stop the others."""
    with scratch_folder() as scratch:
        gathered = list(gather(inputs, Path(scratch)))
        yield from (each for each in gathered if isinstance(each, CaptureError))
        files = [each for each in gathered if isinstance(each, Source)]
        yield from _load_each(path, find_captures(files, join_within_s), description, progress)


def _load_each(
    path: Path,
    found: list[Capture | CaptureError],
    description: Description,
    progress: Callable[[str, float], None],
) -> Iterator[Run | CaptureError]:
    captures = [each for each in found if isinstance(each, Capture)]
    if description.name is not None and len(captures) > 1:
        raise OpledgerError(
            f"A name fits one run, but there are {len(captures)} captures here. Ingest them one "
            "at a time, or tell them apart with a model and labels. Nothing was stored."
        )
    yield from (each for each in found if isinstance(each, CaptureError))
    for done, capture in enumerate(captures):

        def report(fraction: float, done: int = done, name: str = capture.name) -> None:
            progress(name, (done + fraction) / len(captures))

        report(0)
        try:
            yield load_capture(path, capture, description, progress=report)
        except CaptureError as error:
            yield error


def load_capture(
    path: Path,
    capture: Capture,
    description: Description,
    *,
    properties: Mapping[str, object] | None = None,
    progress: Progress = lambda _: None,
    extend: Callable[[Stage], None] = lambda _: None,
) -> Run:
    """`extend` adds what a live collector knows beyond the files."""
    first = capture.files[0]
    if first.format.role == Role.EXPORT:
        with _blaming(first):
            restored: Run = first.format.load().restore(path, first, description)
        return restored
    with ThreadPoolExecutor() as workers:
        hashing = workers.map(_digest, capture.files + capture.copies)
        first.format.load()  # imported while the files are hashed
        digests = list(hashing)
    contents = Contents(Counter(digests[: len(capture.files)]), Counter(digests))
    match = None
    if path.exists():
        with warehouse.reading(path) as connection:
            match = _find_match(connection, contents)
            runs.check_name_is_free(connection, description.name, match.run_id if match else "")
            if match and description.program is None and match.status == "updated":
                description = replace(description, program=_given_program(connection, match))
    if match and match.status == "known":
        return redescribe(path, match, description)

    with Stage() as stage:
        _read_files(capture, digests, stage, progress)
        stage.add_properties(properties or {})
        extend(stage)
        modified = datetime.fromtimestamp(capture.files[0].path.stat().st_mtime, UTC)
        with _creating(path), _blaming(first):
            compute(stage, description.program, modified)
        progress(0.85)
        return store(path, stage, contents, capture.name, description)


@contextmanager
def _creating(path: Path) -> Iterator[None]:
    """Creates a missing warehouse in the background."""
    with ThreadPoolExecutor(1) as worker:
        created = worker.submit(warehouse.ensure_exists, path)
        yield
        created.result()


def compute(stage: Stage, program: str | None, fallback_start: datetime) -> None:
    """Completes a stage whose raw tables are filled."""
    stage.flush()
    stage.connection.execute(
        """
        INSERT INTO _runs (source, given_program, started_at)
        SELECT ?, ?, coalesce(make_timestamp(min(epoch_ns) // 1000), ?) FROM _hosts
        """,
        [stage.source, program, fallback_start.astimezone(UTC).replace(tzinfo=None)],
    )
    run_models(stage.connection)


def store(
    path: Path, stage: Stage, contents: Contents, default_name: str, description: Description
) -> Run:
    with warehouse.writing(path, stage.connection) as connection:
        # Asked again under the lock, as another process may have stored the run meanwhile.
        run = _find_match(connection, contents)
        if run is None:
            run = Run(contents.run_id, runs.free_name(connection, default_name), "added")
            connection.execute(
                """
                INSERT INTO _runs BY NAME
                SELECT
                    ? AS run_id, ? AS run_key, ? AS name, ? AS ingested_at, ? AS model_version,
                    source, started_at, false AS is_pruned
                FROM memory._runs
                """,
                [
                    *(run.run_id, catalog.run_key(run.run_id), run.name),
                    *(datetime.now(UTC).replace(tzinfo=None), catalog.MODEL_VERSION),
                ],
            )
            _copy_in(connection, run.run_id, catalog.RAW_TABLES + catalog.MODEL_TABLES)
        elif run.status == "updated":
            _replace(connection, run.run_id, catalog.RAW_TABLES + catalog.MODEL_TABLES)
        return replace(run, name=runs.describe(connection, run.run_id, description))


def redescribe(path: Path, run: Run, description: Description) -> Run:
    if description == Description():
        return run
    if description.program is not None:
        rebuild(path, run, description.program)
    with warehouse.writing(path) as connection:
        return replace(run, name=runs.describe(connection, run.run_id, description))


def rebuild(path: Path, run: Run, program: str | None = None) -> None:
    """Computes a run's model tables again from its raw ones."""
    with Stage() as stage:
        with warehouse.reading(path, stage.connection) as connection:
            runs.resolve(connection, run)
            for table in ("_runs", *catalog.RAW_TABLES):
                key = catalog.key_column(table)
                connection.execute(
                    f"INSERT INTO memory.{table} BY NAME "
                    f"SELECT * EXCLUDE ({key}) FROM warehouse.{table} WHERE {key} = ?",
                    [catalog.key_value(table, run.run_id)],
                )
        stage.connection.execute(
            "UPDATE _runs SET given_program = coalesce(?, given_program)", [program]
        )
        run_models(stage.connection)
        with warehouse.writing(path, stage.connection) as connection:
            runs.describe(connection, run.run_id, Description(program=program))
            if connection.execute(
                "SELECT digest FROM _files WHERE run_id = ? "
                "EXCEPT ALL SELECT digest FROM memory._files",
                [run.run_id],
            ).fetchall():
                return  # a late host arrived meanwhile, and its ingest ran the models
            _replace(connection, run.run_id, catalog.MODEL_TABLES)


def _replace(connection: Connection, run_id: str, tables: Iterable[str]) -> None:
    runs.delete_rows(connection, run_id, tables)
    _copy_in(connection, run_id, tables)
    connection.execute(
        """
        UPDATE _runs
        SET model_version = ?, is_pruned = false, started_at = (SELECT started_at FROM memory._runs)
        WHERE run_id = ?
        """,
        [catalog.MODEL_VERSION, run_id],
    )


def _copy_in(connection: Connection, run_id: str, tables: Iterable[str]) -> None:
    # In order, the copy would keep the stage's ragged batches, for the checkpoint to rewrite.
    connection.execute("SET preserve_insertion_order = false")
    filled = connection.execute(
        "SELECT table_name FROM duckdb_tables() "
        "WHERE database_name = 'memory' AND estimated_size > 0"
    ).fetchall()
    for table in tables:
        if (table,) in filled:
            key = catalog.key_column(table)
            connection.execute(
                f"INSERT INTO warehouse.{table} BY NAME "
                f"SELECT ? AS {key}, COLUMNS(lambda c: c <> '{key}') FROM memory.{table}",
                [catalog.key_value(table, run_id)],
            )


def _find_match(connection: Connection, contents: Contents) -> Run | None:
    """The stored run that has all of this content (known), or that this adds to (updated)."""
    rows = connection.execute(
        """
        SELECT run_id, name, list(f.digest) FILTER (f.is_read), list(f.digest)
        FROM (SELECT run_id, name FROM _runs) AS r
        INNER JOIN (SELECT run_id, digest, is_read FROM _files) AS f USING (run_id)
        WHERE run_id IN (SELECT run_id FROM _files WHERE list_contains(?, digest))
        GROUP BY ALL
        ORDER BY count(*) DESC, run_id
        """,
        [list(contents.every)],
    ).fetchall()
    for run_id, name, _, every in rows:
        if contents.read <= Counter(every):
            return Run(run_id, name, "known")
    for run_id, name, read, _ in rows:
        if Counter(read) <= contents.every:
            return Run(run_id, name, "updated")
    return None


def _given_program(connection: Connection, run: Run) -> str | None:
    rows = connection.execute("SELECT given_program FROM _runs WHERE run_id = ?", [run.run_id])
    program: str | None = rows.fetchall()[0][0]
    return program


def _digest(file: CaptureFile) -> str:
    """Gzip does not change a capture's identity. A JSON trace is hashed as it is, as the profiler
    writes one beside every capture and gunzipping it would be wasted."""
    with _blaming(file):
        if file.is_gzipped and file.format.role != Role.TRACE:
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            return digest.hexdigest()
        with file.path.open("rb") as handle:
            return hashlib.file_digest(handle, "sha256").hexdigest()


def _read_files(capture: Capture, digests: list[str], stage: Stage, progress: Progress) -> None:
    for done, (file, digest) in enumerate(
        zip(capture.files + capture.copies, digests, strict=True)
    ):
        is_read = done < len(capture.files)
        with _blaming(file):
            if is_read:
                file.read(stage, _scaled(progress, done, len(capture.files)))
                stage.flush()
            row = {"name": file.name, "format": file.format.name, "digest": digest}
            stage.add_rows(
                "_files", [{**row, "size": file.path.stat().st_size, "is_read": is_read}]
            )
    for code, message in capture.warnings:
        stage.warn(code, message)


@contextmanager
def _blaming(file: CaptureFile) -> Iterator[None]:
    """Readers say what is wrong; this says with which file."""
    try:
        yield
    except CaptureError as error:
        raise CaptureError(f"{file.shown_as} {error}. Nothing was stored.") from error
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise CaptureError(
            f"{file.shown_as} could not be read: {error}. Nothing was stored."
        ) from error
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        raise CaptureError(
            f"{file.shown_as} holds impossible values: {error}. Nothing was stored."
        ) from error


def _scaled(progress: Progress, done: int, total: int) -> Callable[[float], None]:
    return lambda fraction: progress(_DECODE_SHARE * (done + fraction) / total)
