"""What `profile()` and `record` need of a framework's profiler."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

log = logging.getLogger("opledger")


class Job(NamedTuple):
    """`agree(key, proposal)` gives the first value that any process proposed for the key."""

    rank: int
    size: int
    agree: Callable[[str, str], str]


class Listener(Protocol):
    """Is told what a recorded script does."""

    def work_begins(self, framework: str) -> None:
        """The script has set the framework up, so tracing can no longer freeze its settings too
        early."""

    def wrap_profiler_call(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps a call by which the script uses the profiler itself."""

    def saved(self, capture: Path) -> None:
        """The script's own profiler wrote this file or folder."""


class Tracer(ABC):
    def __init__(self, folder: Path, *, python_tracer: bool = False) -> None:
        self.folder, self.python_tracer = folder, python_tracer

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Writes the capture to the folder."""

    @abstractmethod
    def wait_for_devices(self) -> None: ...

    @abstractmethod
    def step(self, number: int) -> AbstractContextManager[object]: ...

    @abstractmethod
    def facts(self) -> dict[str, object]: ...

    @abstractmethod
    def job(self) -> Job | None:
        """None in a job of one process."""

    @abstractmethod
    def listen(self, module: ModuleType, listener: Listener) -> None:
        """Installs the hooks that call `listener`, once the script has imported the framework."""

    def call_soon(self, action: Callable[[], None]) -> None:
        """Called from a timer's thread. Runs `action` on a thread that can start and stop the
        profiler."""
        action()

    def wait_for_dropped_work(self) -> None:
        self.wait_for_devices()

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Traces exactly the work that the block dispatches, whether or not it waits for it."""
        self.wait_for_devices()
        self.start()
        try:
            yield
            self.wait_for_dropped_work()
        finally:
            self.stop()
