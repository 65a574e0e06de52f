"""The one way into the warehouse: stages a run, runs its models, and stores it atomically."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from ...sql import catalog, warehouse
from ...sql.errors import CaptureError, OpledgerError
from ...sql.per_run import run_models
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ...sql.warehouse import Connection
from ..find.discovery import Capture
from ..readers import CaptureFile, Progress, Role
from ..stage import Stage, scratch_folder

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
    with ExitStack() as open_stage:
        with scratch_folder() as scratch, warehouse.creating(path, Path(scratch)):
            digests = _digests(capture)
            contents = Contents(Counter(digests[: len(capture.files)]), Counter(digests))
            match, description = _look_up(path, contents, description)
            if match and match.status == "known":
                return redescribe(path, match, description)
            stage = open_stage.enter_context(Stage())
            read_files(capture, digests, stage, progress)
            stage.add_properties(properties or {})
            extend(stage)
            with _blaming(first):
                compute(stage, description.program, modified_at(capture))
        progress(0.85)
        return store(path, stage, contents, capture.name, description)


def _digests(capture: Capture) -> list[str]:
    with ThreadPoolExecutor() as workers:
        hashing = workers.map(digest_of, capture.files + capture.copies)
        capture.files[0].format.load()  # imported while the files are hashed
        return list(hashing)


def _look_up(
    path: Path, contents: Contents, description: Description
) -> tuple[Run | None, Description]:
    """The run that has this content, and the description with the program that it was given."""
    if not path.exists():
        return None, description
    with warehouse.reading(path) as connection:
        match = find_match(connection, contents)
        runs.check_name_is_free(connection, description.name, match.run_id if match else "")
        if match and description.program is None and match.status == "updated":
            description = replace(description, program=_given_program(connection, match))
    return match, description


def compute(stage: Stage, program: str | None, fallback_start: datetime) -> None:
    """Completes a stage whose raw tables are filled."""
    add_run_row(stage, program, fallback_start)
    compute_all(stage)


def modified_at(capture: Capture) -> datetime:
    return datetime.fromtimestamp(capture.files[0].path.stat().st_mtime, UTC)


def add_run_row(stage: Stage, program: str | None, fallback_start: datetime) -> None:
    started_at = fallback_start.astimezone(UTC).replace(tzinfo=None).isoformat()
    row = {"source": stage.source, "given_program": program or None, "started_at": started_at}
    stage.add_rows("_runs", [row])


def compute_all(stage: Stage) -> None:
    stage.flush()
    stage.connection.execute(
        """
        UPDATE _runs SET started_at = make_timestamp(first.epoch_ns // 1000)
        FROM (SELECT run_id, min(epoch_ns) AS epoch_ns FROM _hosts GROUP BY run_id) AS first
        WHERE _runs.run_id = first.run_id AND first.epoch_ns IS NOT NULL
        """
    )
    run_models(stage.connection)


def store(
    path: Path, stage: Stage, contents: Contents, default_name: str, description: Description
) -> Run:
    with warehouse.writing(path, stage.connection) as connection:
        # Asked again under the lock, as another process may have stored the run meanwhile.
        run = find_match(connection, contents)
        if run is None:
            run = Run(contents.run_id, runs.free_name(connection, default_name), "added")
            register(connection, {stage.run_id: run}, Description())
            copy_in(connection, run.run_id, catalog.RAW_TABLES + catalog.MODEL_TABLES)
        elif run.status == "updated":
            replace_rows(connection, run.run_id, catalog.RAW_TABLES + catalog.MODEL_TABLES)
        return replace(run, name=runs.describe(connection, run.run_id, description))


def register(connection: Connection, added: Mapping[str, Run], description: Description) -> None:
    """Adds the rows of _runs, given each run's id in the stage. They are ingested in this order."""
    connection.execute(
        """
        INSERT INTO _runs BY NAME
        SELECT
            a.run_id, a.run_key, a.name, r.source, r.started_at, r.given_program,
            ?::TIMESTAMP + to_microseconds(a.place) AS ingested_at, ? AS model_version,
            ? AS model, ? AS given_device_kind, map(?::VARCHAR[], ?::VARCHAR[]) AS labels,
            false AS is_pruned
        FROM (
            SELECT
                unnest(?) AS staged_id, unnest(?) AS run_id, unnest(?) AS run_key,
                unnest(?) AS name, unnest(?) AS place
        ) AS a
        INNER JOIN memory._runs AS r ON r.run_id = a.staged_id
        """,
        [
            *(datetime.now(UTC).replace(tzinfo=None), catalog.MODEL_VERSION),
            *(
                description.model or None,
                description.device_kind,
                *runs.label_lists(description.labels),
            ),
            list(added),
            [run.run_id for run in added.values()],
            [catalog.run_key(run.run_id) for run in added.values()],
            [run.name for run in added.values()],
            list(range(len(added))),
        ],
    )


def redescribe(path: Path, run: Run, description: Description) -> Run:
    if description == Description():
        return run
    if description.program is not None:
        rebuild(path, run, description.program)
    with warehouse.writing(path) as connection:
        return replace(run, name=runs.describe(connection, run.run_id, description))


def rebuild(path: Path, run: Run, program: str | None = None) -> bool:
    """Computes a run's model tables again from its raw ones, unless it was pruned."""
    with Stage() as stage:
        # On a cursor of its own, as views overlaid for reading would hide the stage's tables.
        with stage.connection.cursor() as cursor, warehouse.reading(path, cursor) as connection:
            runs.resolve(connection, run)
            for table in ("_runs", *catalog.RAW_TABLES):
                key = catalog.key_column(table)
                connection.execute(
                    f"INSERT INTO memory.{table} BY NAME "
                    f"SELECT COLUMNS(lambda c: c <> 'run_key') FROM warehouse.{table} WHERE {key} = ?",
                    [catalog.key_value(table, run.run_id)],
                )
        if stage.connection.execute("FROM _runs WHERE is_pruned").fetchall():
            if program is not None:
                raise OpledgerError(f"{run.name} was pruned, so its steps cannot be found again.")
            return False
        stage.connection.execute(
            "UPDATE _runs SET given_program = nullif(coalesce(?, given_program), '')", [program]
        )
        run_models(stage.connection)
        unknown = "SELECT message FROM _model_warnings WHERE code = 'unknown_program'"
        for (message,) in stage.connection.execute(unknown).fetchall() if program else ():
            raise OpledgerError(f"{message}. {run.name} is unchanged.")
        with warehouse.writing(path, stage.connection) as connection:
            runs.describe(connection, run.run_id, Description(program=program))
            if connection.execute(
                "SELECT digest FROM _files WHERE run_id = ? "
                "EXCEPT ALL SELECT digest FROM memory._files",
                [run.run_id],
            ).fetchall():
                return True  # a late host arrived meanwhile, and its ingest ran the models
            replace_rows(connection, run.run_id, catalog.MODEL_TABLES)
    return True


def replace_rows(connection: Connection, run_id: str, tables: tuple[str, ...]) -> None:
    runs.delete_rows(connection, run_id, tables)
    copy_in(connection, run_id, tables)
    connection.execute(
        """
        UPDATE _runs
        SET model_version = ?, is_pruned = is_pruned AND ?,
            started_at = (SELECT started_at FROM memory._runs)
        WHERE run_id = ?
        """,
        [catalog.MODEL_VERSION, "_events" not in tables, run_id],
    )


def copy_in(connection: Connection, run_id: str, tables: Iterable[str]) -> None:
    # In order, the copy would keep the stage's ragged batches, for the checkpoint to rewrite.
    connection.execute("SET preserve_insertion_order = false")
    for table in filled_tables(connection, tables):
        key = catalog.key_column(table)
        connection.execute(
            f"INSERT INTO warehouse.{table} BY NAME "
            f"SELECT ? AS {key}, COLUMNS(lambda c: c <> '{key}') FROM memory.{table}",
            [catalog.key_value(table, run_id)],
        )


def filled_tables(connection: Connection, tables: Iterable[str]) -> list[str]:
    """Those that hold rows in the stage."""
    filled = connection.execute(
        "SELECT table_name FROM duckdb_tables() "
        "WHERE database_name = 'memory' AND estimated_size > 0"
    ).fetchall()
    return [table for table in tables if (table,) in filled]


def find_match(connection: Connection, contents: Contents) -> Run | None:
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


def digest_of(file: CaptureFile) -> str:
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


def read_files(capture: Capture, digests: list[str], stage: Stage, progress: Progress) -> None:
    for done, (file, digest) in enumerate(
        zip(capture.files + capture.copies, digests, strict=True)
    ):
        is_read = done < len(capture.files)
        with _blaming(file):
            if is_read:
                file.read(stage, _scaled(progress, done, len(capture.files)))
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
