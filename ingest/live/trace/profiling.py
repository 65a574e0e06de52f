"""Traces a block of a JAX or PyTorch program, and stores the capture as a run."""

import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from ....sql.engine.errors import OpledgerError
from ....sql.store.runs import Description, Run
from .. import commands
from ..environment import describe_checkout
from ..measured import Warehouse, check_storable, warehouse_path
from . import patches
from .capture_store import CaptureStore
from .frameworks import tracer_of
from .notes import take_notes
from .timers import Timer, collecting_regions
from .tracers import Tracer


class _Steps(ExitStack):
    """Holds the step that is open."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer, self._numbers = tracer, count()

    def begin(self) -> None:
        self.close()
        self.enter_context(self._tracer.step(next(self._numbers)))


@dataclass
class Capture:
    """What `profile()` gives. It is filled in when the block ends."""

    _steps: _Steps = field(repr=False, compare=False)
    run: Run | None = None
    """The stored run. None if the block raised or storing failed."""
    path: Path | None = None
    """The capture's folder, if it was kept."""

    def step(self) -> AbstractContextManager[object]:
        """Begins a step, which lasts until the next one. Under `with`, it ends with that block."""
        self._steps.begin()
        return self._steps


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
    framework: str | None = None,
) -> Iterator[Capture]:
    """Traces the block and stores it as a run. `framework` is `jax` or `torch`.

    A failure to store never raises: the capture stays on disk, and a logged warning says how to
    ingest it. With `log_dir` it always stays. The processes of a `jax.distributed` or `torchrun`
    job make one run if they share the warehouse or `log_dir`.
    """
    make_tracer = tracer_of(framework or _framework_in_use())
    path = warehouse_path(db)
    description = Description(name, model, device_kind, program, labels or {})
    if name is not None:
        check_storable(path, description)
    capture_store = CaptureStore(path, description, "profile", log_dir)
    tracer = make_tracer(capture_store.folder, python_tracer=python_tracer)
    steps = _Steps(tracer)
    capture = Capture(steps, path=capture_store.folder)
    regions: list[Timer] = []
    facts = describe_checkout() | commands.describe(sys.argv, python_tracer=python_tracer)
    try:
        # Keyed by the caller's line, so that a block that only one process traces is not matched
        # up.
        caller = traceback.extract_stack(limit=3)[0]
        capture_store.join_other_ranks(
            tracer.job(), f"{Path(caller.filename).name}:{caller.lineno}"
        )
        with collecting_regions() as regions, tracer.tracing(), steps:
            yield capture
    except BaseException:
        if any(capture_store.folder.iterdir()):
            capture_store.keep(
                "The profiled block failed", [take_notes(regions, tracer.facts() | facts)]
            )
        else:
            capture_store.discard()
        raise
    capture.run = capture_store.store(lambda: take_notes(regions, tracer.facts() | facts))
    capture.path = None if capture.run and log_dir is None else capture_store.folder


def _framework_in_use() -> str:
    """A JAX job may import PyTorch for its loader, and a library may import JAX and never use it."""
    if "torch" not in sys.modules or patches.has_jax_started():
        return "jax"
    if "jax" not in sys.modules:
        return "torch"
    raise OpledgerError('JAX and PyTorch are both imported. Give framework="jax" or "torch".')
