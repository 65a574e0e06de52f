"""Measures code that is named on a command line."""

from collections.abc import Sequence
from typing import Any

from ...ingest.live.targets import load_target
from ...ingest.live.trace.recording import record_script
from ...sql.store.runs import Description
from ..ledger import Ledger

__all__ = ["load_target", "record"]


def record(
    ledger: Ledger,
    script: str,
    arguments: Sequence[str],
    *,
    after: float,
    duration: float | None,
    log_dir: str | None,
    **described: Any,
) -> int:
    """Runs a script as this process's main module, and returns its exit status."""
    description = Description(**described)
    return record_script(
        script, arguments, ledger.path, description, after=after, duration=duration, log_dir=log_dir
    )
