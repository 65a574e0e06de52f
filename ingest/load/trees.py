"""Stores everything under the paths that the user gave."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from ...sql import warehouse
from ...sql.errors import CaptureError, OpledgerError
from ...sql.store.runs import Description, Run
from ..find.discovery import Capture, find_captures
from ..find.sources import Source, gather
from ..stage import scratch_folder
from . import batches, loader


def load_paths(
    path: Path,
    inputs: Iterable[str | Source],
    description: Description,
    progress: Callable[[str, float], None] = lambda *_: None,
    join_within_s: float = 0,
    on_found: Callable[[list[Capture]], None] = lambda _: None,
) -> Iterator[Run | CaptureError]:
    """Stores each capture. One that cannot be read does not stop the others."""
    warehouse.refuse_lake(path)
    with scratch_folder() as scratch:
        gathered = list(gather(inputs, Path(scratch)))
        found = find_captures(
            [each for each in gathered if isinstance(each, Source)], join_within_s
        )
        captures = [each for each in found if isinstance(each, Capture)]
        check_name_fits(description, len(captures))
        on_found(captures)
        yield from (each for each in (*gathered, *found) if isinstance(each, CaptureError))

        def report(capture: Capture, done: int, fraction: float) -> None:
            progress(capture.name, (done + fraction) / len(captures))

        for done, (capture, run) in enumerate(batches.load_small(path, captures, description)):
            report(capture, done, 0)
            try:
                on_progress = partial(report, capture, done)
                yield run or loader.load_capture(path, capture, description, progress=on_progress)
            except CaptureError as error:
                yield error


def check_name_fits(description: Description, captures: int) -> None:
    if description.name is not None and captures > 1:
        raise OpledgerError(
            f"A name fits one run, but there are {captures} captures here. Ingest them "
            "one at a time, or tell them apart with a model and labels. Nothing was stored."
        )
