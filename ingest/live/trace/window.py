"""The stretch of a recorded script that is traced."""

import functools
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...find import sources
from . import patches
from .capture_store import CaptureStore
from .frameworks import TRACERS
from .tracers import Tracer, log


@dataclass(frozen=True)
class Settings:
    """With `uses_script_capture`, if the script runs its own profiler, that capture is stored."""

    after: float = 0
    duration: float | None = None
    framework: str | None = None
    python_tracer: bool = False
    uses_script_capture: bool = False


class Window:
    """Opens the trace once, when the framework is set up and `after` has passed, and closes it once."""

    def __init__(self, capture_store: CaptureStore, settings: Settings) -> None:
        self.why_empty = (
            "the script compiled no JAX program and made no PyTorch tensor in this process."
        )
        self.tracer: Tracer | None = None
        self.script_has_profiler = False
        self._capture_store, self._settings = capture_store, settings
        self._opens_at = time.monotonic() + settings.after
        self._lock = threading.RLock()
        self._is_open = self._is_our_call = False
        self._is_over = threading.Event()
        self._tracers: dict[str, Tracer] = {}
        self._frameworks_seen: set[str] = set()
        for name in [settings.framework] if settings.framework else TRACERS:
            # Python's calls add nothing to what JAX records of source lines.
            traces_python = settings.python_tracer and not (
                settings.uses_script_capture and name == "jax"
            )
            self._tracers[name] = TRACERS[name](capture_store.folder, python_tracer=traces_python)
            patches.when_imported(
                name, functools.partial(self._tracers[name].listen, listener=self)
            )

    def finish(self) -> None:
        self._is_over.set()
        if self._is_open and self.tracer:
            with suppress(KeyboardInterrupt):
                self.tracer.wait_for_devices()
        self._close(self.tracer)

    def work_begins(self, framework: str) -> None:
        """A script that uses both frameworks is taken for a JAX job with PyTorch's loader."""
        is_taken = self.script_has_profiler and (
            self._settings.uses_script_capture or framework == "torch"
        )
        if framework in self._frameworks_seen or is_taken:
            return
        self._frameworks_seen.add(framework)
        if framework == "torch" and "jax" in sys.modules and not self._settings.framework:
            if not self.tracer:
                self.why_empty = (
                    "the script imports JAX but only uses PyTorch. Give --framework torch."
                )
            return
        if self.tracer:
            self._close(self.tracer)
            self._empty_folder()
        self.tracer = tracer = self._tracers[framework]
        self._capture_store.join_other_ranks(tracer.job(), "record")
        self.why_empty = "the script ended before the window began."
        if time.monotonic() >= self._opens_at:
            self._open(tracer)
        else:
            self._later(self._opens_at - time.monotonic(), self._open, tracer)

    def wrap_profiler_call(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A process has one profiler, and the script's use of it comes first."""

        @functools.wraps(function)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            with self._lock:
                if self._is_open:
                    log.warning("The script uses the profiler itself, so the recording ends here.")
                    self._close(self.tracer)
                if not (self._is_our_call or self.script_has_profiler):
                    self.script_has_profiler = True
                    if self._settings.uses_script_capture:
                        self._empty_folder()
                        self.why_empty = "the script runs its own profiler, and saved no capture."
                    elif not self.tracer:
                        self.why_empty = "the script runs its own profiler. Ingest what that saves."
                return function(*args, **kwargs)

        return wrapped

    def saved(self, capture: Path) -> None:
        """Of several captures, the last is kept."""
        if self._settings.uses_script_capture and not self._is_our_call:
            self._empty_folder()
            files = list(sources.walk(capture)) if capture.is_dir() else [capture]
            newest = max(files, key=lambda file: file.stat().st_mtime_ns, default=capture)
            for file in (each for each in files if each.parent == newest.parent):
                shutil.copyfile(file, self._capture_store.folder / file.name)

    def _empty_folder(self) -> None:
        shutil.rmtree(self._capture_store.folder)
        self._capture_store.folder.mkdir()

    def _later(self, seconds: float, action: Callable[[Tracer], None], tracer: Tracer) -> None:
        def wait_and_act() -> None:
            if not self._is_over.wait(min(seconds, threading.TIMEOUT_MAX)):
                tracer.call_soon(lambda: action(tracer))

        threading.Thread(target=wait_and_act, daemon=True).start()

    def _open(self, tracer: Tracer) -> None:
        with self._lock:
            if self._is_over.is_set() or tracer is not self.tracer:
                return
            try:
                self._call(tracer.start)
            except Exception as error:
                self.why_empty = f"the script may be running its own profiler. {error}"
                return
            self._is_open = True
            self.why_empty = "the profiler wrote no capture."
        if self._settings.duration is not None:
            self._later(self._settings.duration, self._close, tracer)

    def _close(self, tracer: Tracer | None) -> None:
        with self._lock:
            if self._is_open and tracer and tracer is self.tracer:
                self._is_open = False
                self._call(tracer.stop)

    def _call(self, function: Callable[[], None]) -> None:
        self._is_our_call = True
        try:
            function()
        finally:
            self._is_our_call = False
