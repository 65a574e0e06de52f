"""Stores captures in a lake, one Spark task for each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...sql import scratch, warehouse
from ...sql.errors import CaptureError, OpledgerError
from ...sql.lake import exporting, spark
from ...sql.lake.manifests import Lake
from ...sql.locations import locate
from ...sql.store.runs import Description, Run
from ...sql.tables import MEASURED_TABLES
from ..find import archives, remote, sources
from ..find.captures import Capture
from ..find.discovery import find_captures
from ..find.gathering import gather
from ..find.sources import Source
from ..readers.files import CaptureFile
from . import loading, trees
from .identity import digest_of

# An archive or a URL is opened by its task, as executors cannot see the driver's scratch files.
_Task = Capture | Source | str
# The runs in the lake that hold a file, by its digest.
_Owners = dict[str, list[str]]


def ingest(
    lake: Lake, paths: Iterable[str], description: Description, master: str | None = None
) -> list[Run | CaptureError]:
    """A capture that cannot be read does not stop the others."""
    found = list(_tasks(paths))
    tasks = [each for each in found if not isinstance(each, CaptureError)]
    results: list[Run | CaptureError] = [each for each in found if isinstance(each, CaptureError)]
    trees.check_name_fits(description, len(tasks))
    if tasks:
        context = spark.session(master).sparkContext
        lake.create()
        owners = _owners(lake)
        with spark.explained_failures("finish the ingest"):
            spread = context.parallelize(tasks, len(tasks))
            results += spread.flatMap(partial(_store, lake, owners, description)).collect()
    return results


def _owners(lake: Lake) -> _Owners:
    with warehouse.reading(locate(lake.location), about=[]) as connection:
        found = connection.execute("SELECT digest, list(DISTINCT run_id) FROM _files GROUP BY ALL")
        return dict(found.fetchall())


def _tasks(paths: Iterable[str]) -> Iterator[_Task | CaptureError]:
    local = []
    for path in paths:
        if sources.is_remote(path):
            yield from remote.subtrees(path) or [path]
        elif _is_archive(Path(path)):
            yield Source(Path(path).absolute(), path, is_named=True)
        else:
            local.append(path)
    with scratch.folder() as folder:
        gathered = list(gather(local, folder))
    yield from (each for each in gathered if isinstance(each, CaptureError))
    for each in find_captures(each for each in gathered if isinstance(each, Source)):
        if isinstance(each, Capture):
            each = replace(each, files=_absolute(each.files), copies=_absolute(each.copies))
        yield each


def _is_archive(path: Path) -> bool:
    with suppress(CaptureError):
        return path.is_file() and archives.is_archive(Source(path, str(path), is_named=True))
    return False


def _absolute(files: tuple[CaptureFile, ...]) -> tuple[CaptureFile, ...]:
    return tuple(replace(file, path=file.path.absolute()) for file in files)


def _store(
    lake: Lake, owners: _Owners, description: Description, task: _Task
) -> list[Run | CaptureError]:
    """Runs on an executor. A failure to write the lake fails the task, for Spark to retry it."""
    with scratch.folder() as folder:
        path = folder / "task.duckdb"
        try:
            loaded = list(_load(lake, owners, path, task, description))
        except CaptureError as error:
            return [error]
        except OpledgerError:
            raise
        except Exception as error:  # one capture must not cost the whole job
            file = task.files[0] if isinstance(task, Capture) else task
            shown = file.partition("?")[0] if isinstance(file, str) else file.shown_as
            return [CaptureError(f"{shown} could not be read: {error!r}. Nothing was stored.")]
        return [
            _export(lake, path, each, description) if isinstance(each, Run) else each
            for each in loaded
        ]


def _load(
    lake: Lake, owners: _Owners, path: Path, task: _Task, description: Description
) -> Iterable[Run | CaptureError]:
    recall = partial(_recall, lake, owners, path)
    if not isinstance(task, Capture):
        return trees.load_paths(path, [task], description, on_found=recall)
    recall([task])
    return [loading.load_capture(path, task, description)]


def _recall(lake: Lake, owners: _Owners, path: Path, captures: list[Capture]) -> None:
    """Tells the scratch warehouse of the runs that share a file with these captures, so that the
    loader knows or updates them as it would in any warehouse."""
    related: set[str] = set()
    for capture in captures if owners else ():
        with suppress(CaptureError):  # the loader will say what is wrong
            for file in capture.files + capture.copies:
                related.update(owners.get(digest_of(file), ()))
    if related:
        with warehouse.writing(path) as connection:
            for run_id in sorted(related):
                lake.copy_tables(connection, run_id, ("_runs", "_files", *MEASURED_TABLES))


def _export(lake: Lake, path: Path, run: Run, description: Description) -> Run:
    with warehouse.reading(path) as connection:
        return exporting.export(
            lake, connection, run.run_id, given=description, row_only=run.status == "known"
        )
