"""Traces a block of a JAX program, and stores the capture as a run."""

import os
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ....sql.store.runs import Description, Run
from ..measured import Warehouse, check_storable, warehouse_path
from .keeping import Keeper
from .notes import take_notes
from .timers import Timer, collecting_regions
from .tracing import tracing


@dataclass
class Capture:
    """What `profile()` gives. It is filled in when the block ends."""

    run: Run | None = None
    """The stored run. None if the block raised or storing failed."""
    path: Path | None = None
    """The capture's folder, if it was kept."""


@contextmanager
def profile(
    *,
    db: Warehouse = None,
    name: str | None = None,
    model: str | None = None,
    labels: Mapping[str, object] | None = None,
    device_kind: str | None = None,
    program: str | None = None,
    log_dir: str | os.PathLike[str] | None = None,
    python_tracer: bool = False,
) -> Iterator[Capture]:
    """Traces the block and stores it as a run.

    A failure to store never raises: the capture stays on disk, and a logged warning says how to
    ingest it. With `log_dir` it always stays. The processes of a `jax.distributed` job make one
    run if they share the warehouse or `log_dir`.
    """
    path = warehouse_path(db)
    description = Description(name, model, device_kind, program, labels or {})
    if name is not None:
        check_storable(path, description)
    keeper = Keeper(path, description, "profile", log_dir)
    capture = Capture(path=keeper.folder)
    regions: list[Timer] = []
    try:
        # By its line, so that a block which only one process traces does not shift the count.
        caller = traceback.extract_stack(limit=3)[0]
        keeper.meet_others(f"{Path(caller.filename).name}:{caller.lineno}")
        with collecting_regions() as regions, tracing(keeper.folder, python_tracer=python_tracer):
            yield capture
    except BaseException:
        if any(keeper.folder.iterdir()):
            keeper.keep("The profiled block failed", [take_notes(regions)])
        else:
            keeper.discard()
        raise
    capture.run = keeper.store(lambda: take_notes(regions))
    capture.path = None if capture.run and log_dir is None else keeper.folder
