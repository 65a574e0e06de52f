"""Starts the app's child processes, and keeps one ready: imports outlast most queries."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# -P keeps files in the current folder from shadowing modules.
PYTHON = (sys.executable, "-P", "-m")
POLL_S = 0.1
_AFTER_DRAWING_S = 1.0

_Environment = dict[str, str] | None
_Child = subprocess.Popen[bytes]

_lock = threading.Lock()
_spare: list[tuple[_Environment, _Child]] = []


def ask(
    request: dict[str, Any], env: _Environment = None, watch: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """A child's reply, which is empty if it crashed. If `watch` raises, the child is killed."""
    with _take_spare(env) or _start(env) as child:
        try:
            if stdin := child.stdin:
                child.stdin = None
                with suppress(BrokenPipeError), stdin:
                    stdin.write(json.dumps(request).encode())
            while True:
                try:
                    output, _ = child.communicate(timeout=POLL_S)
                    break
                except subprocess.TimeoutExpired:
                    watch()
        finally:
            child.kill()
    return {} if child.returncode else dict(json.loads(output.splitlines()[-1]))


def prepare(env: _Environment) -> None:
    """The spare has opened nothing yet, serves one request, and ends if the app does."""

    def start() -> None:
        with _lock:
            if _spare and _spare[0][0] != env:
                _spare.pop()[1].communicate()  # with no request, it ends
            if not _spare:
                _spare.append((env, _start(env, "--spare")))

    timer = threading.Timer(_AFTER_DRAWING_S, start)
    timer.daemon = True
    timer.start()


def _take_spare(env: _Environment) -> _Child | None:
    with _lock:
        if _spare and _spare[0][0] == env:
            child = _spare.pop()[1]
            return child if child.poll() is None else None
    return None


def _start(env: _Environment, *flags: str) -> _Child:
    command = [*PYTHON, "opledger.app.ui.child", *flags]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
