"""Patches to PyTorch's internals, for what recording needs and it has no hook for.

tests/ingest/live/test_torch_recording.py fails when one of them changes.
"""

import _thread
import functools
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from .patches import Function

_RETRY_S = 0.002
# These restore the thread's state when they return, which would undo starting the profiler.
_UNSAFE_PLACES = ("/torch/_dynamo/", "/torch/_ops.py", "/torch/autograd/", "/torch/_library/")


def before_first_tensor(torch: ModuleType, action: Callable[[], None]) -> None:
    """Calls `action` when the main thread first uses one of torch's operators, other than while
    importing a library. By then a script has set its environment and done its imports."""
    operators = {"load", "from_numpy", *dir(torch._C._VariableFunctions)}  # noqa: SLF001
    plain = type(torch)

    class Watched(plain):  # type: ignore[valid-type,misc]
        def __getattribute__(self, name: str) -> Any:
            is_main = threading.current_thread() is threading.main_thread()
            if name in operators and name[0] != "_" and is_main and not _is_importing_a_library():
                torch.__class__ = plain
                action()
            return plain.__getattribute__(self, name)

    torch.__class__ = Watched


def _is_importing_a_library() -> bool:
    return any(
        frame.f_code.co_name == "<module>"
        and frame.f_globals.get("__name__") != "__main__"
        and "-packages" in frame.f_code.co_filename
        for frame, _ in traceback.walk_stack(sys._getframe())  # noqa: SLF001
    )


def wrap_profiler(
    torch: ModuleType, wrap: Callable[[Function], Function], saved: Callable[[Path], None]
) -> None:
    """`torch.profiler` is built on this class, so this covers it too."""
    profile = torch.autograd.profiler.profile
    export = profile.export_chrome_trace

    @functools.wraps(export)
    def export_and_tell(self: object, path: str, *args: Any, **kwargs: Any) -> Any:
        result = export(self, path, *args, **kwargs)
        saved(Path(path))
        return result

    profile._prepare_trace = wrap(profile._prepare_trace)  # noqa: SLF001
    profile.export_chrome_trace = export_and_tell


class MainThread:
    """Runs actions on the main thread, through a simulated signal. PyTorch's profiler traces only
    the thread that starts it, so a timer's thread cannot start it itself."""

    def __init__(self) -> None:
        self._actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGURG, self._handle)

    def call_soon(self, action: Callable[[], None]) -> None:
        self._actions.put(action)
        while not self._actions.empty():
            _thread.interrupt_main(signal.SIGURG)
            time.sleep(_RETRY_S)

    def _handle(self, _: int, frame: FrameType | None) -> None:
        files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
        is_safe = not any(place in file for file in files for place in _UNSAFE_PLACES)
        if is_safe and not self._actions.empty():
            self._actions.get()()
