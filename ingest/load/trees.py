"""Stores everything under the paths that the user gave."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from ...sql import warehouse
from ...sql.engine import scratch
from ...sql.engine.errors import CaptureError, OpledgerError
from ...sql.store.runs import Description, Run
from ..find.captures import Capture
from ..find.discovery import find_captures
from ..find.gathering import gather
from ..find.joining import NO_JOINING
from ..find.joining import Joining as Joining
from ..find.sources import Source
from ..stage import Stages
from . import loading
from .matching import Restore

log = logging.getLogger("opledger")


def load_paths(
    path: Path,
    inputs: Iterable[str | Source],
    description: Description,
    progress: Callable[[str, float], None] = lambda *_: None,
    joining: Joining = NO_JOINING,
    on_found: Callable[[list[Capture]], None] = lambda _: None,
    restore: bool = False,
    needs_ops: bool = False,
) -> Iterator[Run | CaptureError]:
    """Stores each capture. One that cannot be read does not stop the others."""
    warehouse.refuse_lake(path)
    with scratch.folder() as folder, closing(Stages()) as stages:
        inputs = list(inputs)
        gathered = list(gather(inputs, folder))
        found = find_captures([each for each in gathered if isinstance(each, Source)], joining)
        captures = [each for each in found if isinstance(each, Capture)]
        refusals = (why for each in captures for code, why in each.warnings if code == "not_joined")
        check_name_fits(description, len(captures), next(refusals, "") if joining.is_asked else "")
        on_found(captures)
        yield from (each for each in (*gathered, *found) if isinstance(each, CaptureError))

        places = {capture: place for place, capture in enumerate(captures)}

        def report(capture: Capture, fraction: float) -> None:
            progress(capture.name, (places[capture] + fraction) / len(captures))

        if captures:
            to_restore = Restore(restore or _is_pointed_at(captures, inputs), restore)
            yield from loading.load(
                path,
                captures,
                description,
                report,
                restore=to_restore,
                new_stage=stages.take,
                needs_ops=needs_ops,
            )


def _is_pointed_at(captures: list[Capture], inputs: list[str | Source]) -> bool:
    """Whether the user named one capture, by its files or its own folder, and no tree around it."""
    paths = [Path(each).resolve() for each in inputs if isinstance(each, str)]
    return len(captures) == 1 and all(
        path.is_file() or str(path) == captures[0].folder for path in paths
    )


def runs_or_error(outcomes: Iterable[Run | CaptureError]) -> list[Run]:
    """Raises only after every capture was tried."""
    every = list(outcomes)
    found = [each for each in every if isinstance(each, Run)]
    stored = [run for run in found if run.status != "removed"]
    if left := len(found) - len(stored):
        log.warning("%d removed run(s) were passed over. restore=True brings them back.", left)
    if failures := [str(each) for each in every if isinstance(each, CaptureError)]:
        others = [f"The other {len(stored)} run(s) are stored."] if stored else []
        raise CaptureError("\n".join(failures + others))
    return stored


def check_name_fits(description: Description, captures: int, refusal: str = "") -> None:
    if description.name is not None and captures > 1:
        raise OpledgerError(
            f"A name fits one run, but there are {captures} captures here. Ingest them "
            "one at a time, tell them apart with a model and labels or, if they are the processes "
            f"of one job, give --join. {f'{refusal} ' if refusal else ''}Nothing was stored."
        )
