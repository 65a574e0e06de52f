"""What the app's child processes run: one job, given as JSON on stdin and answered on stdout."""

import importlib
import json
import signal
import sys
from collections.abc import Callable
from typing import Any

from ...api import OpledgerError
from ...api.ingesting import ingest_as
from ...api.untrusted import Limits, run_as_last_act
from ...api.workbench import Workbench

_MAX_MESSAGE = 4000


def query(ledger: Workbench, text: str, limits: dict[str, Any]) -> object:
    return vars(run_as_last_act(ledger.path, text, Limits(**limits)))


def ingest(ledger: Workbench, shown_as: dict[str, str], **described: str | None) -> object:
    """Stores one folder's files as a run. `shown_as` has the user's name for each path."""
    return [vars(run) for run in ingest_as(ledger.path, shown_as, **described)]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C in the app's terminal ends this quietly
    if "--spare" in sys.argv:
        importlib.import_module("sqlglot.dialects.duckdb")  # while it waits for a query
    if not (given := sys.stdin.read()):
        return  # a spare that is no longer needed
    request = json.loads(given)
    job, ledger = request.pop("job"), Workbench(request.pop("path"))
    do: Callable[..., object] = query if job == "query" else ingest
    try:
        reply = {"result": do(ledger, **request)}
    except OpledgerError as error:
        reply = {"error": str(error)[:_MAX_MESSAGE]}
    # On a line of its own, whatever a library has printed.
    print("\n" + json.dumps(reply))


if __name__ == "__main__":
    main()
