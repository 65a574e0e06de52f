"""Traces a block of a JAX program, and stores the capture as a run."""

import logging
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

from opledger.ingest import discovery, loader
from opledger.ingest.live.environment import describe_environment
from opledger.sql import runs, warehouse
from opledger.sql.errors import OpledgerError
from opledger.sql.runs import Description, Run

log = logging.getLogger("opledger")


class _HasPath(Protocol):
    path: Path


Warehouse = str | os.PathLike[str] | _HasPath | None


@dataclass
class Capture:
    """What `profile()` gives. It is filled in when the block ends."""

    run: Run | None = None
    """The stored run. None if the block raised or storing failed."""
    path: Path | None = None
    """The capture's folder, if it was kept."""


def warehouse_path(db: Warehouse) -> Path:
    return warehouse.locate(db if db is None or isinstance(db, str | os.PathLike) else db.path)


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
    if name is not None and path.exists():
        with warehouse.reading(path) as connection:
            runs.check_name_is_free(connection, name, "")
    if log_dir is not None:
        Path(log_dir).mkdir(parents=True, exist_ok=True)
    stamp = datetime.now().strftime("%Y_%m_%d_%H_%M_%S")
    folder = Path(tempfile.mkdtemp(prefix=f"opledger-{stamp}-", dir=log_dir))
    capture = Capture(path=folder)
    try:
        with tracing(folder, python_tracer=python_tracer):
            yield capture
    except BaseException:
        if any(folder.iterdir()):
            _say_kept("The profiled block failed", folder, path, description)
        else:
            folder.rmdir()
        raise
    try:
        capture.run = _store(folder, path, description, f"{model or 'profile'}-{stamp}")
    except Exception as error:
        _say_kept(
            f"The profile was not stored: {str(error).rstrip('.')}", folder, path, description
        )
    else:
        if log_dir is None:
            shutil.rmtree(folder, ignore_errors=True)
            capture.path = None


@contextmanager
def tracing(folder: Path, *, python_tracer: bool = False) -> Iterator[None]:
    """Traces exactly the work that the block dispatches, whether or not it waits for it."""
    import jax

    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = int(python_tracer)
    _wait_for_devices()
    try:
        jax.profiler.start_trace(folder, profiler_options=options)
    except RuntimeError as error:
        raise OpledgerError(f"The profiler could not start: {error}") from error
    try:
        yield
        _wait_for_devices()
    finally:
        try:
            jax.profiler.stop_trace()  # type: ignore[no-untyped-call]
        except Exception as error:
            log.warning("The profiler could not write its capture to %s: %s", folder, error)


def _wait_for_devices() -> None:
    import jax

    for array in jax.live_arrays():  # type: ignore[no-untyped-call]
        try:
            array.block_until_ready()
        except RuntimeError:
            continue  # donated meanwhile, or failed, which its owner will hear about


def _store(folder: Path, path: Path, description: Description, default_name: str) -> Run:
    (found,) = discovery.find_captures([folder])
    if not isinstance(found, discovery.Capture):
        raise found
    named = replace(found, name=default_name)
    return loader.load_capture(path, named, description, properties=describe_environment())


def _say_kept(what: str, folder: Path, path: Path, description: Description) -> None:
    words = ["opledger", "ingest", str(folder), "--db", str(path)]
    for flag in ("name", "model", "device_kind", "program"):
        if (value := getattr(description, flag)) is not None:
            words += [f"--{flag.replace('_', '-')}", value]
    for key, value in description.labels.items():
        words += ["--label", f"{key}={value}"]
    log.warning("%s. The capture is kept; store it with: %s", what, shlex.join(words))
