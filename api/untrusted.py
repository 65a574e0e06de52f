"""Runs a query that is not trusted, in a process that exists for it alone."""

import faulthandler
import sys
from pathlib import Path

from ..sql import sandbox
from ..sql.sandbox import Answer, Limits

if sys.platform == "linux":
    import resource

__all__ = ["Answer", "Limits", "run_as_last_act"]


def run_as_last_act(path: Path, text: str, limits: Limits) -> Answer:
    """It limits this process's time and memory for good."""
    # If the parent dies, nobody is left to stop this process and free the warehouse.
    faulthandler.dump_traceback_later(limits.seconds + 2, exit=True)
    if sys.platform == "linux":
        # DuckDB's own limit does not count everything, such as the text that a function builds.
        most = (2 * limits.memory_mb + 512) << 20
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if hard == resource.RLIM_INFINITY or most < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return sandbox.run(path, text, limits)
