"""Times the work that a device does, rather than its dispatch."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, Self

from ....sql.engine.errors import OpledgerError
from ..devices import find_device

_HEAD_START_S = 0.001
_PLAIN = (int, float, complex, str, bytes)


class PlatformTimer(Protocol):
    """A started timer, as a registered factory returns it."""

    def stop(self, outputs: Any) -> None: ...

    def elapsed_ns(self) -> int: ...


class _BlockingTimer:
    """Waits for the device at both ends."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._end = 0
        wait_for(self._arrays(None))
        self._start = time.perf_counter_ns()

    def stop(self, outputs: Any) -> None:
        import jax

        if _may_hide_arrays(outputs):
            wait_for(self._arrays(None))
        else:
            jax.block_until_ready(outputs)  # type: ignore[no-untyped-call]
        self._end = time.perf_counter_ns()

    def elapsed_ns(self) -> int:
        return self._end - self._start

    def _arrays(self, outputs: Any) -> list[Any]:
        import jax

        if not _may_hide_arrays(outputs):
            return [leaf for leaf in jax.tree.leaves(outputs) if hasattr(leaf, "block_until_ready")]
        live = jax.live_arrays(self._device.platform)  # type: ignore[no-untyped-call]
        return [array for array in live if self._device in array.sharding.device_set]


class _BackgroundTimer(_BlockingTimer):
    """Leaves the waiting to a thread, which reads the clock when the outputs are ready."""

    _watcher: threading.Thread | None = None
    _error: Exception | None = None

    def stop(self, outputs: Any) -> None:
        self._end = time.perf_counter_ns()
        if pending := [array for array in self._arrays(outputs) if not _is_ready(array)]:
            self._watcher = threading.Thread(target=self._watch, args=(pending,))
            self._watcher.start()
            # Lets it begin its wait, which it cannot do once the caller has donated the outputs.
            self._watcher.join(_HEAD_START_S)

    def elapsed_ns(self) -> int:
        if self._watcher:
            self._watcher.join()
        if self._error:
            raise OpledgerError(
                f"The timed outputs could not be waited for: {self._error}. If they were "
                "donated, call elapsed_ns() before that."
            ) from self._error
        return super().elapsed_ns()

    def _watch(self, arrays: list[Any]) -> None:
        for position, array in enumerate(arrays):
            try:
                array.block_until_ready()
            except Exception as error:
                # A later call may have donated it. That is no error, as a call's outputs are ready
                # together.
                if position == 0 or not array.is_deleted():
                    self._error = error
        self._end = time.perf_counter_ns()


def _may_hide_arrays(outputs: Any) -> bool:
    """An object that is no registered pytree, such as a plain dataclass, may hold arrays."""
    import jax

    return outputs is None or not all(
        hasattr(leaf, "block_until_ready") or hasattr(leaf, "dtype") or isinstance(leaf, _PLAIN)
        for leaf in jax.tree.leaves(outputs)
    )


def _is_ready(array: Any) -> bool:
    return hasattr(array, "is_ready") and (array.is_deleted() or array.is_ready())


def wait_for(arrays: list[Any]) -> None:
    for array in arrays:
        # It was donated meanwhile, or its computation failed, which the caller's own code will see.
        with suppress(RuntimeError):
            array.block_until_ready()


_BUILT_IN = {"cpu": _BackgroundTimer}
_registered: dict[str, Callable[[Any], PlatformTimer]] = {}
_region_lists: list[list["Timer"]] = []


def register_timer(platform: str, factory: Callable[[Any], PlatformTimer] | None) -> None:
    """`factory(device)` returns a started timer with `stop(outputs)` and `elapsed_ns()`.

    None brings the built-in timer back.
    """
    if not isinstance(platform, str):
        raise OpledgerError(f"A platform is a name such as 'cpu' or 'gpu', not {platform!r}.")
    key = "gpu" if platform.lower() in ("cuda", "rocm") else platform.lower()
    if factory is None:
        _registered.pop(key, None)
    elif callable(factory):
        _registered[key] = factory
    else:
        raise OpledgerError(f"The timer for {platform} must be callable, and {factory!r} is not.")


class Timer:
    """One measurement of a device's work. Make one with `Timer.start()`."""

    def __init__(self, device: Any = None, *, name: str | None = None) -> None:
        self.device = find_device(device)
        self.name = name
        if not hasattr(self.device, "platform"):
            raise OpledgerError(f"{device!r} is not a device. Give a jax.Device or text, as 'cpu'.")
        platform = self.device.platform.lower()
        factory = _registered.get(platform) or _BUILT_IN.get(platform, _BlockingTimer)
        self._is_stopped = False
        self._timer = factory(self.device)
        if not (hasattr(self._timer, "stop") and hasattr(self._timer, "elapsed_ns")):
            raise OpledgerError(
                f"The timer registered for {platform} returned {self._timer!r}, which lacks "
                "stop(outputs) or elapsed_ns()."
            )
        if name is not None:
            for regions in _region_lists:
                regions.append(self)

    @classmethod
    def start(cls, device: Any = None, *, name: str | None = None) -> Self:
        """A running timer. Inside `profile()`, one with a name is stored with the run."""
        return cls(device, name=name)

    def stop(self, outputs: Any = None) -> None:
        """Ends when `outputs`, a pytree, are ready; without them, all the device's arrays."""
        import jax

        if self._is_stopped:
            raise OpledgerError("This timer is already stopped. Start a new one.")
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(outputs)):
            raise OpledgerError("A timer inside a traced function would time only the tracing.")
        self._timer.stop(outputs)
        self._is_stopped = True

    def elapsed_ns(self) -> int:
        """Waits for the timed work, and returns how long it took."""
        if not self._is_stopped:
            raise OpledgerError("This timer is still running. Call stop(outputs) first.")
        return int(self._timer.elapsed_ns())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and not self._is_stopped:
            self.stop()


@contextmanager
def collecting_regions() -> Iterator[list[Timer]]:
    """The named timers that start during the block, on any thread."""
    regions: list[Timer] = []
    _region_lists.append(regions)
    try:
        yield regions
    finally:
        _region_lists[:] = [each for each in _region_lists if each is not regions]
