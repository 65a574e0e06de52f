"""Runs an unchanged script in this process, and traces it or a window of it."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ....sql.engine.errors import OpledgerError, WarehouseError
from ....sql.store.runs import Description
from ...readers.notes import Notes
from .. import commands
from ..environment import describe_checkout
from ..measured import check_storable
from . import scripts
from .capture_store import CaptureStore
from .notes import take_notes
from .timers import collecting_regions
from .tracers import log
from .window import Settings, Window

_NOTHING_STORED = 2


def record_script(
    script: str,
    arguments: Sequence[str],
    path: Path,
    description: Description,
    settings: Settings,
    *,
    log_dir: str | None = None,
    given_facts: Mapping[str, object] | None = None,
) -> int:
    """Returns the script's exit status or, if it succeeded and no run was stored, 2.

    With `settings.uses_script_capture`, a script that fails leaves no run.
    """
    if not 0 <= settings.after < math.inf:
        raise OpledgerError(f"--after is a number of seconds from 0 up, not {settings.after}.")
    if settings.duration is not None and not 0 < settings.duration < math.inf:
        raise OpledgerError(f"--duration is a positive number of seconds, not {settings.duration}.")
    try:
        source = Path(script).read_bytes()
    except OSError as error:
        raise OpledgerError(f"{script} cannot be read: {error.strerror}.") from error
    path = path.absolute()  # the script may change directory
    with suppress(WarehouseError):  # no reason to hold the job back
        check_storable(path, description)
    # Now, as the checkout may move on while a long job runs.
    checkout = describe_checkout()
    command = commands.describe([script, *arguments], python_tracer=settings.python_tracer)
    capture_store = CaptureStore(path, description, Path(script).stem, log_dir)
    process = os.getpid()
    window = Window(capture_store, settings)

    def store(status: int) -> bool:
        window.finish()
        log.disabled = False  # logging.config, which scripts call, silences the loggers before it
        if status and settings.uses_script_capture:
            capture_store.discard()
            return False
        if not any(capture_store.folder.glob("*")):
            capture_store.discard()
            log.warning("Nothing was recorded: %s", window.why_empty)
            return False

        def with_status() -> Notes:
            facts = {"script": script, "exit_status": status, **checkout}
            facts |= window.tracer.facts() if window.tracer else {}
            facts |= {} if status or window.script_has_profiler else command
            notes = take_notes(regions, {**facts, **(given_facts or {})})
            if status:
                notes.warnings.append(
                    ("script_failed", f"{script} ended with exit status {status}.")
                )
            return notes

        if run := capture_store.store(with_status):
            log.info("Stored %s (%s)", run.name, run.run_id)
        return run is not None

    with (
        collecting_regions() as regions,
        scripts.before_sigterm(lambda: store(scripts.TERMINATED)),
    ):
        status = scripts.run_as_main(script, source, arguments)
    is_fork = os.getpid() != process
    if not is_fork and not store(status):
        return status or _NOTHING_STORED
    return status
