"""Traces a block of a JAX program, and stores the capture as a run."""

import logging
import os
import shlex
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ....sql.errors import OpledgerError
from ....sql.store.runs import Description, Run
from ...find import discovery, sources
from ...load import loading
from ...stage import Stage
from ..environment import describe_environment
from ..jax_version import jax_is_before
from ..measured import Warehouse, add_timings, check_storable, warehouse_path
from . import patches
from .timers import Timer, collecting_regions, wait_for

log = logging.getLogger("opledger")

_QUIET_S, _MOST_QUIET_WAIT_S = 0.025, 3.0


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
    ingest it. With `log_dir` it always stays.
    """
    path = warehouse_path(db)
    description = Description(name, model, device_kind, program, labels or {})
    if name is not None:
        check_storable(path, description)
    folder = new_folder(log_dir)
    capture = Capture(path=folder)
    default_name = f"{model or 'profile'}-{stamp()}"
    try:
        with collecting_regions() as regions, tracing(folder, python_tracer=python_tracer):
            yield capture
    except BaseException:
        if any(folder.iterdir()):
            _say_kept("The profiled block failed", folder, path, description)
        else:
            folder.rmdir()
        raise
    capture.run = store_or_keep(
        folder, path, description, default_name, lambda stage: add_regions(stage, regions)
    )
    if capture.run and log_dir is None:
        shutil.rmtree(folder, ignore_errors=True)
        capture.path = None


def stamp() -> str:
    return datetime.now().strftime("%Y_%m_%d_%H_%M_%S")


def new_folder(log_dir: str | os.PathLike[str] | None) -> Path:
    try:
        if log_dir is not None:
            Path(log_dir).mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"opledger-{stamp()}-", dir=log_dir)).absolute()
    except OSError as error:
        raise OpledgerError(
            f"A capture cannot be written to {error.filename}: {error.strerror}."
        ) from error


@contextmanager
def tracing(folder: Path, *, python_tracer: bool = False) -> Iterator[None]:
    """Traces exactly the work that the block dispatches, whether or not it waits for it."""
    wait_for_devices()
    start_tracing(folder, python_tracer=python_tracer)
    try:
        yield
        wait_for_devices()
        _wait_until_quiet()
    finally:
        stop_tracing(folder)


def start_tracing(folder: Path, *, python_tracer: bool = False) -> None:
    import jax

    try:
        if jax_is_before(0, 6, 1):
            patches.start_trace_without_options(folder, python_tracer=python_tracer)
            return
        options = jax.profiler.ProfileOptions()
        options.python_tracer_level = int(python_tracer)
        if jax_is_before(0, 7, 2) and jax.default_backend() == "cpu":
            options.host_tracer_level = 3  # below which 0.6.2 to 0.7.1 record no ops
        jax.profiler.start_trace(folder, profiler_options=options)
    except RuntimeError as error:
        raise OpledgerError(f"The profiler could not start: {error}") from error


def stop_tracing(folder: Path) -> None:
    import jax

    try:
        jax.profiler.stop_trace()  # type: ignore[no-untyped-call]
    except Exception as error:
        log.warning("The profiler could not write its capture to %s: %s", folder, error)


def wait_for_devices() -> None:
    import jax

    wait_for(jax.live_arrays())  # type: ignore[no-untyped-call]


def _wait_until_quiet() -> None:
    """Work whose result was dropped cannot be blocked on, but on the CPU it can be seen running."""
    import jax

    for _ in range(round(_MOST_QUIET_WAIT_S / _QUIET_S) if jax.default_backend() == "cpu" else 0):
        before = time.process_time()
        time.sleep(_QUIET_S)
        if time.process_time() - before < _QUIET_S / 10:
            return


def add_regions(stage: Stage, regions: list[Timer]) -> None:
    samples = defaultdict(list)
    for timer in regions:
        try:
            samples[timer.name].append(timer.elapsed_ns())
        except Exception as error:
            stage.warn("region_lost", f"A use of the timer {timer.name!r} is left out. {error}")
    for name, times in samples.items():
        add_timings(stage, f"region:{name}", times)


def capture_in(folder: Path) -> discovery.Capture:
    (found,) = discovery.find_captures(sources.wanted_among(sources.walk(folder)))
    if not isinstance(found, discovery.Capture):
        raise found
    return found


def store_or_keep(
    folder: Path,
    path: Path,
    description: Description,
    default_name: str,
    extend: Callable[[Stage], None],
) -> Run | None:
    """Stores the folder's capture or, failing that, says how to store it later."""

    def with_environment(stage: Stage) -> None:
        stage.add_properties(describe_environment())
        extend(stage)

    try:
        named = replace(capture_in(folder), name=default_name)
        return loading.load_capture(path, named, description, with_environment)
    except Exception as error:
        _say_kept(
            f"The profile was not stored: {str(error).rstrip('.')}", folder, path, description
        )
        return None
    except KeyboardInterrupt:
        _say_kept("Storing was interrupted", folder, path, description)
        raise


def _say_kept(what: str, folder: Path, path: Path, description: Description) -> None:
    words = ["opledger", "ingest", str(folder), "--db", str(path)]
    for flag in ("name", "model", "device_kind", "program"):
        if (value := getattr(description, flag)) is not None:
            words += [f"--{flag.replace('_', '-')}", value]
    for key, value in description.labels.items():
        words += ["--label", f"{key}={value}"]
    log.warning("%s. The capture is kept; store it with: %s", what, shlex.join(words))
