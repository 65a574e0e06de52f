"""Patches to Python's and JAX's internals, for what tracing needs and neither has a hook for.

tests/ingest/live/test_record_patches.py fails when one of them changes.
"""

import functools
import importlib.abc
import importlib.machinery
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

Function = Callable[..., Any]


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Calls `action` once the script imports the module. Importing it here would make it read the
    environment before the script has set that."""
    if name in sys.modules:
        action(sys.modules[name])
        return

    class Finder(importlib.abc.MetaPathFinder):
        def find_spec(
            self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
        ) -> importlib.machinery.ModuleSpec | None:
            if fullname != name:
                return None
            others = (each for each in sys.meta_path if each is not self)
            spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
            if spec and spec.loader:
                execute = spec.loader.exec_module

                def execute_and_act(module: ModuleType) -> None:
                    execute(module)
                    if module.__name__ == name:
                        action(module)

                spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
            return spec

    sys.meta_path.insert(0, Finder())


def wrap_profiler(
    profiler: ModuleType, wrap: Callable[[Function], Function], saved: Callable[[Path], None]
) -> None:
    """Wraps every call by which a script can start or stop `jax.profiler`."""
    trace, start, stop = profiler.trace, wrap(profiler.start_trace), wrap(profiler.stop_trace)
    folders: list[Path] = []

    @contextmanager
    def wrapped_trace(log_dir: str, *args: Any, **kwargs: Any) -> Iterator[Any]:
        folder = Path(log_dir).absolute()
        with ExitStack() as stack:
            yield wrap(stack.enter_context)(trace(log_dir, *args, **kwargs))
        saved(folder)

    def start_trace(log_dir: str, *args: Any, **kwargs: Any) -> Any:
        result = start(log_dir, *args, **kwargs)
        folders[:] = [Path(log_dir).absolute()]
        return result

    def stop_trace() -> Any:
        result = stop()
        while folders:
            saved(folders.pop())
        return result

    vars(profiler).update(trace=wrapped_trace, start_trace=start_trace, stop_trace=stop_trace)
    if session := getattr(profiler, "ProfileSession", None):
        session.start = wrap(session.start)


def has_jax_started() -> bool:
    bridge = sys.modules.get("jax._src.xla_bridge")
    return bool(bridge and bridge.backends_are_initialized())


def start_trace_without_options(folder: Path, *, python_tracer: bool) -> None:
    """JAX 0.6.0's `start_trace` takes no options, though the session that it makes does."""
    library = importlib.import_module("jax._src.lib").xla_client.profiler
    options, session = library.ProfileOptions(), library.ProfilerSession
    options.python_tracer_level = int(python_tracer)
    library.ProfilerSession = functools.partial(session, options)
    try:
        importlib.import_module("jax.profiler").start_trace(folder)
    finally:
        library.ProfilerSession = session


def agree(key: str, proposal: str) -> str:
    """The first value that any process of this `jax.distributed` job proposed for the key."""
    client = importlib.import_module("jax._src.distributed").global_state.client
    if client is None:
        return proposal
    with suppress(RuntimeError):  # another was first
        client.key_value_set(key, proposal)
    return str(client.blocking_key_value_get(key, 10_000))


def end_main_thread() -> None:
    """Makes the main thread look finished, so that a script's threads that wait for it can end."""
    vars(threading.main_thread()).update(is_alive=lambda: False)
