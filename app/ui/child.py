"""What the app's child processes run: one job, given as JSON on stdin and answered on stdout."""

import faulthandler
import importlib
import json
import signal
import sys
from pathlib import Path
from typing import Any

from ...sql import sandbox, warehouse
from ...sql.errors import CaptureError, OpledgerError
from ...sql.store.runs import Description

_MAX_MESSAGE = 4000


def query(path: Path, text: str, limits: dict[str, Any]) -> object:
    bounds = sandbox.Limits(**limits)
    # If the app dies, nobody is left to stop this process and free the warehouse.
    faulthandler.dump_traceback_later(bounds.seconds + 2, exit=True)
    if sys.platform == "linux":
        import resource

        # DuckDB's own limit does not count everything, such as the text that a function builds.
        most = (2 * bounds.memory_mb + 512) << 20
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if hard == resource.RLIM_INFINITY or most < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return vars(sandbox.run(path, text, bounds))


def ingest(path: Path, shown_as: dict[str, str], name: str | None, model: str | None) -> object:
    """Stores one folder's files as a run. `shown_as` has the user's name for each path."""
    from ...ingest.find.sources import Source
    from ...ingest.load import trees

    files = [Source(Path(file), shown, is_named=True) for file, shown in shown_as.items()]
    outcomes = list(trees.load_paths(path, files, Description(name, model)))
    if failures := [str(each) for each in outcomes if isinstance(each, CaptureError)]:
        raise CaptureError("\n".join(failures))
    return [vars(run) for run in outcomes]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C in the app's terminal ends this quietly
    if "--spare" in sys.argv:
        importlib.import_module("sqlglot.dialects.duckdb")  # while it waits for a query
    if not (given := sys.stdin.read()):
        return  # a spare that is no longer needed
    request = json.loads(given)
    job, path = request.pop("job"), warehouse.locate(request.pop("path"))
    try:
        reply = {"result": (query if job == "query" else ingest)(path, **request)}
    except OpledgerError as error:
        reply = {"error": str(error)[:_MAX_MESSAGE]}
    # On a line of its own, whatever a library has printed.
    print("\n" + json.dumps(reply))


if __name__ == "__main__":
    main()
