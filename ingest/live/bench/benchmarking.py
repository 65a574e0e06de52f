"""Measures a function's compilation, loads and predictions, and traces a few calls."""

import functools
import itertools
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ....sql.engine.errors import OpledgerError
from ....sql.engine.scratch import folder as scratch_folder
from ....sql.store.runs import Description, Run
from ...stage import Stage
from ..devices import find_device
from ..jaxprs import refuse_dropped_options
from ..measured import check_storable, store_measured
from ..trace.capture_store import capture_in
from ..trace.jax_tracing import JaxTracer

_CACHE_HIT = "/jax/compilation_cache/cache_hits"
_CACHE_EVERYTHING = {
    "jax_enable_compilation_cache": True,
    "jax_persistent_cache_min_compile_time_secs": 0,
    "jax_persistent_cache_min_entry_size_bytes": -1,
    "jax_compilation_cache_max_size": -1,
}
# Each part's share of the budget, and its fewest and most repetitions.
_LOADS = (0.3, 1, 10)
_PREDICTIONS = (0.6, 5, 100_000)
_TRACED_CALLS = (0.1, 4, 20)


def run_benchmark(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    path: Path,
    description: Description,
    *,
    device: Any,
    compiler_options: Mapping[str, Any] | None,
    budget_s: float,
    trace: bool,
) -> Run:
    import jax

    if not callable(function):
        raise OpledgerError(f"benchmark() needs a function, not a {type(function).__name__}.")
    if not isinstance(budget_s, int | float) or not 0 < budget_s < math.inf:
        raise OpledgerError(f"A time budget is a positive number of seconds, not {budget_s!r}.")
    check_storable(path, description)
    chosen = None if device is None else find_device(device)
    options = dict(compiler_options or {})
    with (
        scratch_folder() as scratch,
        nullcontext() if chosen is None else jax.default_device(chosen),
    ):
        session = _Session(function, arguments, chosen, options, budget_s, Path(scratch))
        compiled = session.load()
        session.predict(compiled)
        if trace:
            session.trace(compiled)
        properties = {
            "function": session.name,
            "device_kind": session.device.device_kind,
            "compiler_options": " ".join(f"{k}={v}" for k, v in sorted(options.items())) or None,
        }
        return store_measured(
            path,
            "benchmark",
            description,
            session.fill,
            subject=session.name,
            properties=properties,
        )


class _Session:
    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        device: Any,
        options: dict[str, Any],
        budget_s: float,
        scratch: Path,
    ) -> None:
        import jax
        import numpy as np

        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function
        self._options = options
        self._budget_s = budget_s
        self._scratch = scratch
        self._samples: dict[str, list[int]] = defaultdict(list)
        self._warnings: dict[str, str] = {}
        self._is_traced = False
        self._leaves, self._structure = jax.tree.flatten(tuple(arguments))
        # Integers, flags and text stay constants, as they often decide shapes and branches.
        traced = (jax.Array, np.ndarray, np.generic, float, complex)
        self._places = [n for n, leaf in enumerate(self._leaves) if isinstance(leaf, traced)]
        with self._explaining_errors("cannot take these arguments"):
            self._inputs = [jax.device_put(self._leaves[n], device) for n in self._places]
            jax.block_until_ready(self._inputs)  # type: ignore[no-untyped-call]
        placed = (each for array in self._inputs for each in array.sharding.device_set)
        self.device = device or next(placed, None) or find_device()
        self._donated: tuple[int, ...] = ()

    def load(self) -> Any:
        """Each round compiles into an empty cache, then loads from it. Returns an executable."""
        self._prepare()
        for number in self._repetitions(*_LOADS):
            with _own_cache(self._scratch / f"cache{number}") as hits:
                compiled, elapsed = self._compile(self._lower())
                self._samples["load_uncached"].append(elapsed)
                if "not_cached" in self._warnings:
                    continue
                lowered = self._lower()
                hits.clear()
                elapsed = self._compile(lowered)[1]
                if hits:
                    self._samples["load"].append(elapsed)
                else:
                    self._warnings["not_cached"] = (
                        f"JAX did not load {self.name} from its compilation cache, so there is no "
                        "cached load time. Some versions cannot cache programs with host callbacks."
                    )
        return compiled

    def predict(self, compiled: Any) -> None:
        with self._explaining_errors("failed when it ran"):
            for _ in self._repetitions(*_PREDICTIONS):
                self._samples["predict"].append(self._call(compiled, self._own_inputs()))

    def trace(self, compiled: Any) -> None:
        import jax

        try:
            calls: Iterable[list[Any]] = (self._inputs for _ in self._repetitions(*_TRACED_CALLS))
            if self._donated:  # copied beforehand, or the copies would be among the ops
                with self._explaining_errors("has no room for copies of its arguments"):
                    calls = [self._own_inputs() for _ in range(_TRACED_CALLS[1])]
            with JaxTracer(self._scratch / "trace").tracing():
                for step, inputs in enumerate(calls):
                    with jax.profiler.StepTraceAnnotation("predict", step_num=step):
                        self._call(compiled, inputs)
            self._is_traced = True
        except OpledgerError as error:
            self._warnings["not_traced"] = f"This report has no op statistics. {error}"

    def fill(self, stage: Stage) -> None:
        if self._is_traced:
            for file in capture_in(self._scratch / "trace").files:
                file.read(stage, lambda _: None)
        for phase, times in self._samples.items():
            stage.add_timings(phase, times)
        for code, message in self._warnings.items():
            stage.warn(code, message)

    def _prepare(self) -> None:
        """Finds which arguments must be static and which are donated, by tracing the function."""
        try:
            traced = self._trace_once()
        except OpledgerError as error:
            kept = [n for n, at in enumerate(self._places) if hasattr(self._leaves[at], "dtype")]
            if len(kept) == len(self._places):
                raise
            self._places, self._inputs = (
                [each[n] for n in kept] for each in (self._places, self._inputs)
            )
            try:
                traced = self._trace_once()
            except OpledgerError:
                raise error from error.__cause__
        self._donated = _donated_inputs(traced.jaxpr.jaxpr)

    def _trace_once(self) -> Any:
        with self._explaining_errors("cannot be traced by jax.jit"):
            traced = self._jitted().trace(*self._inputs)
            refuse_dropped_options(traced.jaxpr)
        return traced

    def _jitted(self) -> Any:
        import jax

        # A new function each time, or JAX's in-memory caches would answer.
        def fresh(*inputs: Any) -> Any:
            leaves = list(self._leaves)
            for place, value in zip(self._places, inputs, strict=True):
                leaves[place] = value
            return self._function(*jax.tree.unflatten(self._structure, leaves))

        fresh.__name__ = fresh.__qualname__ = self.name
        return jax.jit(fresh, donate_argnums=self._donated)

    def _lower(self) -> Any:
        jitted = self._jitted()
        with self._explaining_errors("cannot be traced by jax.jit"):
            start = time.perf_counter_ns()
            lowered = jitted.lower(*self._inputs)
            self._samples["compile"].append(time.perf_counter_ns() - start)
        return lowered

    def _compile(self, lowered: Any) -> tuple[Any, int]:
        given = f" with the compiler options {self._options}" if self._options else ""
        with self._explaining_errors(f"does not compile{given}"):
            start = time.perf_counter_ns()
            compiled = lowered.compile(compiler_options=self._options or None)
            return compiled, time.perf_counter_ns() - start

    def _own_inputs(self) -> list[Any]:
        """The inputs, with copies of those that a call will donate."""
        return [
            value.copy().block_until_ready() if n in self._donated else value
            for n, value in enumerate(self._inputs)
        ]

    def _call(self, compiled: Any, inputs: list[Any]) -> int:
        import jax

        start = time.perf_counter_ns()
        outputs = compiled(*inputs)
        jax.block_until_ready(outputs)  # type: ignore[no-untyped-call]
        return time.perf_counter_ns() - start

    def _repetitions(self, share: float, fewest: int, most: int) -> Iterator[int]:
        """Stops when one more repetition would probably overrun this share of the budget."""
        start = time.perf_counter()
        for done in itertools.count(1):
            yield done - 1
            expected = (time.perf_counter() - start) * (done + 1) / done
            if done >= most or (done >= fewest and expected > share * self._budget_s):
                return

    @contextmanager
    def _explaining_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            if "compiler_options" in cause and "top-level" in cause:
                raise OpledgerError(
                    f"{self.name} is jitted with compiler options. Pass the plain function, and "
                    "the options as compiler_options= or --compiler-option."
                ) from error
            raise OpledgerError(f"{self.name} {what}: {type(error).__name__}: {cause}") from error


def _donated_inputs(jaxpr: Any) -> tuple[int, ...]:
    """The inputs that the program passes straight to a jitted call that donates them."""
    donated = {
        id(variable)
        for equation in jaxpr.eqns
        for variable, is_donated in zip(
            equation.invars, equation.params.get("donated_invars", ()), strict=False
        )
        if is_donated
    }
    return tuple(n for n, variable in enumerate(jaxpr.invars) if id(variable) in donated)


@functools.cache
def _cache_hits() -> deque[str]:
    """Holds JAX's latest cache-hit event. Before JAX 0.8.1 a listener cannot be taken back."""
    import jax

    hits: deque[str] = deque(maxlen=1)

    def listen(event: str, **_: str | int) -> None:
        if event == _CACHE_HIT:
            hits.append(event)

    jax.monitoring.register_event_listener(listen)
    return hits


@contextmanager
def _own_cache(folder: Path) -> Iterator[deque[str]]:
    """Swaps the user's persistent cache for an empty one. Yields JAX's cache-hit events."""
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    def configure(settings: Mapping[str, object]) -> None:
        for key, value in settings.items():
            jax.config.update(key, value)  # type: ignore[no-untyped-call]
        compilation_cache.reset_cache()

    ours = {**_CACHE_EVERYTHING, "jax_compilation_cache_dir": str(folder)}
    theirs = {key: jax.config.values[key] for key in ours}
    try:
        configure(ours)
        yield _cache_hits()
    finally:
        configure(theirs)
