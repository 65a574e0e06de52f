"""Stores captures in a lake, one Spark task for each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from opledger.ingest import archives, loader, remote, sources, trees
from opledger.ingest.discovery import Capture, find_captures
from opledger.ingest.readers import CaptureFile, recognise
from opledger.ingest.sources import Source
from opledger.ingest.stage import scratch_folder
from opledger.sql import spark, warehouse
from opledger.sql.errors import CaptureError, OpledgerError
from opledger.sql.lake import Lake
from opledger.sql.runs import Description, Run

# An archive or a URL is opened by its task, as executors cannot see the driver's scratch files.
_Task = Capture | Source | str


def ingest(
    lake: Lake, paths: Iterable[str], description: Description, master: str | None = None
) -> list[Run | CaptureError]:
    """A capture that cannot be read does not stop the others, and a known one is left as it is."""
    found = list(_tasks(paths))
    tasks = [each for each in found if not isinstance(each, CaptureError)]
    results: list[Run | CaptureError] = [each for each in found if isinstance(each, CaptureError)]
    trees.check_name_fits(description, len(tasks))
    if tasks:
        context = spark.session(master).sparkContext
        lake.create()
        with spark.explained_failures("finish the ingest"):
            spread = context.parallelize(tasks, len(tasks))
            results += spread.flatMap(partial(_store, lake, description)).collect()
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
    with scratch_folder() as scratch:
        gathered = list(sources.gather(local, Path(scratch)))
    yield from (each for each in gathered if isinstance(each, CaptureError))
    for each in find_captures(each for each in gathered if isinstance(each, Source)):
        if isinstance(each, Capture):
            each = replace(each, files=_absolute(each.files), copies=_absolute(each.copies))
        yield each


def _is_archive(path: Path) -> bool:
    with suppress(CaptureError):
        head = sources.gunzipped(Source(path, str(path)).head()) if path.is_file() else b""
        return recognise(head) is None and archives.is_archive(head)
    return False


def _absolute(files: tuple[CaptureFile, ...]) -> tuple[CaptureFile, ...]:
    return tuple(replace(file, path=file.path.absolute()) for file in files)


def _store(lake: Lake, description: Description, task: _Task) -> list[Run | CaptureError]:
    """Runs on an executor. A failure to write the lake fails the task, for Spark to retry it."""
    with scratch_folder() as scratch:
        path = Path(scratch, "task.duckdb")
        try:
            loaded = list(_load(lake, path, task, description))
        except CaptureError as error:
            return [error]
        except OpledgerError:
            raise
        except Exception as error:  # one capture must not cost the whole job
            file = task.files[0] if isinstance(task, Capture) else task
            shown = file.partition("?")[0] if isinstance(file, str) else file.shown_as
            return [CaptureError(f"{shown} could not be read: {error!r}. Nothing was stored.")]
        return [_export(lake, path, each) if isinstance(each, Run) else each for each in loaded]


def _load(
    lake: Lake, path: Path, task: _Task, description: Description
) -> Iterable[Run | CaptureError]:
    if not isinstance(task, Capture):
        return trees.load_paths(path, [task], description)
    digests = Counter(map(loader.digest_of, task.files))
    if lake.has_run(run_id := loader.Contents(digests, digests).run_id):
        return [Run(run_id, task.name)]
    return [loader.load_capture(path, task, description)]


def _export(lake: Lake, path: Path, run: Run) -> Run:
    status = "known"
    # Exported again, a run would lose the labels and the ingest time that the lake has for it.
    if not lake.has_run(run.run_id):
        with warehouse.reading(path) as connection:
            status = lake.export(connection, run.run_id)
    return Run(run.run_id, lake.name_of(run.run_id) or run.name, status)
