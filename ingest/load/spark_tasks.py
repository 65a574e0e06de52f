"""Stores captures in a lake, one Spark task for each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...sql import warehouse
from ...sql.engine import scratch
from ...sql.engine.errors import CaptureError, OpledgerError
from ...sql.engine.tables import MEASURED_TABLES
from ...sql.lake import exporting, spark
from ...sql.lake.contents import Contents
from ...sql.lake.manifests import Lake
from ...sql.store.runs import Description, Run
from ..find import archives, remote, sources
from ..find.captures import Capture
from ..find.discovery import find_captures
from ..find.gathering import gather
from ..find.sources import Source
from ..readers.files import CaptureFile
from . import loading, trees
from .identity import digests_of
from .matching import Restore

# An archive or a URL is opened by its task, as executors cannot see the driver's scratch files.
_Task = Capture | Source | str


def ingest(
    lake: Lake,
    paths: Iterable[str],
    description: Description,
    master: str | None = None,
    restore: bool = False,
) -> list[Run | CaptureError]:
    """A capture that cannot be read does not stop the others."""
    found = list(_tasks(paths))
    tasks = [each for each in found if not isinstance(each, CaptureError)]
    results: list[Run | CaptureError] = [each for each in found if isinstance(each, CaptureError)]
    trees.check_name_fits(description, len(tasks))
    if tasks:
        context = spark.session(master).sparkContext
        lake.create()
        contents = Contents(lake).read_now()
        with spark.explained_failures("finish the ingest"):
            spread = context.parallelize(tasks, len(tasks))
            results += spread.flatMap(
                partial(_store, lake, contents, description, restore)
            ).collect()
    return results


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
            each = replace(
                each,
                files=_absolute(each.files),
                copies=_absolute(each.copies),
                notes=_absolute(each.notes),
            )
        yield each


def _is_archive(path: Path) -> bool:
    with suppress(CaptureError):
        return path.is_file() and archives.is_archive(Source(path, str(path), is_named=True))
    return False


def _absolute(files: tuple[CaptureFile, ...]) -> tuple[CaptureFile, ...]:
    return tuple(
        replace(
            file, path=file.path.absolute(), originals=frozenset(map(Path.absolute, file.originals))
        )
        for file in files
    )


def _store(
    lake: Lake, contents: Contents, description: Description, restore: bool, task: _Task
) -> list[Run | CaptureError]:
    """Runs on an executor. A failure to write the lake fails the task, for Spark to retry it."""
    with scratch.folder() as folder:
        path = folder / "task.duckdb"
        try:
            loaded = list(_load(lake, contents, path, task, description, restore))
        except CaptureError as error:
            return [error]
        except OpledgerError:
            raise
        except Exception as error:  # one capture must not cost the whole job
            file = task.files[0] if isinstance(task, Capture) else task
            shown = file.partition("?")[0] if isinstance(file, str) else file.shown_as
            return [CaptureError(f"{shown} could not be read: {error!r}. It was not stored.")]
        return [
            _export(lake, contents, path, each, description, restore)
            if isinstance(each, Run)
            else each
            for each in loaded
        ]


def _load(
    lake: Lake, contents: Contents, path: Path, task: _Task, description: Description, restore: bool
) -> Iterable[Run | CaptureError]:
    copy_related = partial(_copy_related_runs, lake, contents, path)
    if not isinstance(task, Capture):
        return trees.load_paths(path, [task], description, on_found=copy_related, restore=restore)
    copy_related([task])
    return loading.load(path, [task], description, restore=Restore(restore, restore))


def _copy_related_runs(lake: Lake, contents: Contents, path: Path, captures: list[Capture]) -> None:
    """Tells the scratch warehouse of the runs that share a file with these captures, so that the
    loader knows or updates them as it would in any warehouse."""
    related: set[str] = set()
    for capture in captures if contents.owners else ():
        with suppress(CaptureError):  # the loader will say what is wrong
            for file in capture.files + capture.copies:
                for digest in digests_of(file):
                    related.update(contents.owners.get(digest, ()))
    if related:
        with warehouse.writing(path) as connection:
            for run_id in sorted(related):
                lake.copy_tables(connection, run_id, ("_runs", "_files", *MEASURED_TABLES))


def _export(
    lake: Lake, contents: Contents, path: Path, run: Run, description: Description, restore: bool
) -> Run:
    with warehouse.reading(path) as connection:
        return exporting.export(
            lake,
            connection,
            run.run_id,
            contents=contents,
            given=description,
            row_only=run.status == "known",
            restore=restore,
        )
