"""Runs a script in this process as `python SCRIPT` would, and returns when it has ended."""

import builtins
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from . import patches

_INTERRUPTED = 128 + signal.SIGINT
TERMINATED = 128 + signal.SIGTERM
_IDLE_S = 2.0


def run_as_main(script: str, source: bytes, arguments: Sequence[str]) -> int:
    """Returns the exit status. The module stays, for pickling and exit handlers."""
    file = os.path.abspath(script)  # noqa: PTH100 (Python does not resolve links here either)
    main = ModuleType("__main__")
    vars(main).update(__file__=file, __builtins__=builtins, __cached__=None)
    sys.modules["__main__"] = main
    sys.argv = [script, *arguments]
    sys.path[: 0 if sys.flags.safe_path else 1] = [str(Path(script).resolve().parent)]
    status = _execute(source, file, main)
    try:
        if status != _INTERRUPTED:
            _wait_for_threads()
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def _execute(source: bytes, file: str, main: ModuleType) -> int:
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(main))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return _INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _wait_for_threads() -> None:
    """Waits for the script's threads while the process uses CPU. A pool's idle threads never
    end."""
    main = threading.main_thread()
    patches.end_main_thread()
    while threads := [t for t in threading.enumerate() if not t.daemon and t is not main]:
        before = time.process_time()
        threads[0].join(_IDLE_S)
        if threads[0].is_alive() and time.process_time() - before < _IDLE_S / 200:
            return


@contextmanager
def before_sigterm(cleanup: Callable[[], object]) -> Iterator[None]:
    """Runs `cleanup` on SIGTERM, by which schedulers stop a job. The process then still dies of
    it."""

    def handle(*_: object) -> None:
        restore()
        try:
            cleanup()
        finally:
            signal.raise_signal(signal.SIGTERM)

    def restore() -> None:
        if signal.getsignal(signal.SIGTERM) is handle:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, handle)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=restore)
    try:
        yield
    finally:
        restore()
