"""Measures code that is named on a command line."""

from collections.abc import Sequence
from typing import Any

from ...ingest.live.targets import load_target
from ...ingest.live.trace.frameworks import TRACERS
from ...ingest.live.trace.recording import record_script
from ...ingest.live.trace.window import Settings
from ...sql.store.runs import Description
from ..ledger import Ledger

__all__ = ["FRAMEWORKS", "load_target", "record"]

FRAMEWORKS = list(TRACERS)


def record(
    ledger: Ledger,
    script: str,
    arguments: Sequence[str],
    *,
    after: float,
    duration: float | None,
    framework: str | None,
    python_tracer: bool,
    log_dir: str | None,
    **described: Any,
) -> int:
    """Runs a script as this process's main module, and returns its exit status."""
    settings, description = (
        Settings(after, duration, framework, python_tracer),
        Description(**described),
    )
    return record_script(script, arguments, ledger.path, description, settings, log_dir=log_dir)
