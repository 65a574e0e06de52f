"""Runs users' SQL, uploads and the demo in child processes, which can be killed or can crash."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import asdict

from ...api import CaptureError, OpledgerError, QueryError, Run
from ...api.display import cells
from ...api.untrusted import Answer, Limits
from . import children, state

LIMITS = Limits()

_QUERY_VARIABLE = re.compile(r"PYTHON\w+|\w*LD_LIBRARY_PATH|HOME|APPDATA|SYSTEMROOT|TZ")
# What a remote lake's filesystem needs. The query itself cannot read the environment.
_STORAGE_VARIABLE = re.compile(r"(?i)(AWS|FSSPEC|GOOGLE|GCSFS|AZURE|SSL_CERT)_\w+|\w+_PROXY")
# How long a query may run before it gives way, so that a quick one is not run twice.
_GRACE_S = 1.0
_query_slots = threading.Semaphore(4)


class _WriterWaits(Exception):
    pass


def run_query(
    text: str, limits: Limits = LIMITS, progress: Callable[[float], object] = lambda _: None
) -> Answer:
    """One query in the sandbox. `progress` is told the seconds so far, and may raise to cancel.

    A waiting writer holds back every page, so the query gives way to it and then starts again.
    """
    ledger = state.ledger()
    request = {"job": "query", "path": str(ledger.path), "text": text, "limits": asdict(limits)}
    env = {key: value for key, value in os.environ.items() if _QUERY_VARIABLE.fullmatch(key)}
    if ledger.is_remote:
        env |= {key: value for key, value in os.environ.items() if _STORAGE_VARIABLE.fullmatch(key)}
    env["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffer would count as the query's memory
    started = attempted = time.monotonic()
    advice = "Narrow it, and run it again."

    def keep_time() -> None:
        elapsed = time.monotonic() - started
        if elapsed > limits.seconds:
            raise QueryError(
                f"The query was stopped at its limit of {limits.seconds:g} s. {advice}"
            )
        progress(elapsed)

    def watch() -> None:
        keep_time()
        if time.monotonic() - attempted > _GRACE_S and ledger.writer_is_waiting():
            raise _WriterWaits

    while not _query_slots.acquire(timeout=children.POLL_S):
        keep_time()
    try:
        while True:
            attempted = time.monotonic()
            try:
                reply = children.ask(request, env, watch)
                break
            except _WriterWaits:
                advice = "It had to start again after a change to the warehouse; try once more."
                while ledger.writer_is_waiting():
                    keep_time()
                    time.sleep(children.POLL_S)
    finally:
        _query_slots.release()
        children.prepare(env)
    if "result" not in reply:
        crashed = "The query crashed, perhaps for lack of memory. The app's terminal may say more."
        raise QueryError(reply.get("error", crashed))
    return Answer(**reply["result"])


def ingest_upload(
    files: list[tuple[str, bytes]], *, name: str | None = None, model: str | None = None
) -> list[Run]:
    """Stores the files, each a name and its content, as if they lay in one folder."""
    _require_writable()
    if not files:
        raise CaptureError("Choose a file to upload.")
    with state.ledger().scratch_folder() as scratch:
        shown_as: dict[str, str] = {}
        for number, (given, content) in enumerate(dict.fromkeys(files)):
            file = scratch / f"{number:06}"  # the user's name never reaches the disk
            shown = _base_name(given)
            # Of two files with one name, only the last would be read.
            shown_as[str(file)] = (f"{number + 1}-" if shown in shown_as.values() else "") + shown
            try:
                file.write_bytes(content)
            except OSError as error:
                message = f"{_base_name(given)} could not be received: {error.strerror}."
                raise CaptureError(message) from error
        request = {"job": "ingest", "path": str(state.ledger().path), "shown_as": shown_as}
        reply = children.ask(request | {"name": name or None, "model": model or None})
    if "result" in reply:
        return [Run(**run) for run in reply["result"]]
    names = ", ".join(shown_as.values())
    message = reply.get("error", f"Reading {names} crashed. The app's terminal may say more.")
    for path, shown in shown_as.items():
        message = message.replace(path, shown)
    raise CaptureError(message)


def run_demo() -> None:
    _require_writable()
    done = subprocess.run(
        [*children.PYTHON, "opledger", "demo", "--db", str(state.ledger().path)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise OpledgerError(f"The demo failed. {last_line}")


def _require_writable() -> None:
    if state.is_read_only():
        raise OpledgerError("The app was started with --read-only, or on a lake.")


def _base_name(given: str) -> str:
    base = cells.printable(re.split(r"[/\\]", given)[-1]).strip()[-200:]
    return base if base.strip(".") else "upload"
