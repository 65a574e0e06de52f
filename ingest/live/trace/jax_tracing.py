"""JAX's profiler."""

import functools
import time
from contextlib import AbstractContextManager
from types import ModuleType

from ....sql.engine.errors import OpledgerError
from ..environment import describe_jax
from ..jax_version import jax_is_before
from . import patches
from .timers import wait_for
from .tracers import Job, Listener, Tracer, log

_QUIET_S, _MOST_QUIET_WAIT_S = 0.025, 3.0
# Starting a trace creates JAX's backends, which freezes its configuration. So tracing waits for the
# script's first compilation, by which time the backends exist.
_COMPILING = "/jax/core/compile/backend_compile_duration"
# JAX 0.6.0 reports only the end of each phase, so there it waits for the end of lowering.
_LOWERED = "/jax/core/compile/jaxpr_to_mlir_module_duration"


class JaxTracer(Tracer):
    def start(self) -> None:
        import jax

        try:
            if jax_is_before(0, 6, 1):
                patches.start_trace_without_options(self.folder, python_tracer=self.python_tracer)
                return
            options = jax.profiler.ProfileOptions()
            options.python_tracer_level = int(self.python_tracer)
            if jax_is_before(0, 7, 2) and jax.default_backend() == "cpu":
                options.host_tracer_level = 3  # below which 0.6.2 to 0.7.1 record no ops
            jax.profiler.start_trace(self.folder, profiler_options=options)
        except RuntimeError as error:
            raise OpledgerError(f"The profiler could not start: {error}") from error

    def stop(self) -> None:
        import jax

        try:
            jax.profiler.stop_trace()  # type: ignore[no-untyped-call]
        except Exception as error:
            log.warning("The profiler could not write its capture to %s: %s", self.folder, error)

    def wait_for_devices(self) -> None:
        import jax

        wait_for(jax.live_arrays())  # type: ignore[no-untyped-call]

    def wait_for_dropped_work(self) -> None:
        """Work whose result was dropped cannot be blocked on, but a CPU can be seen running it."""
        import jax

        self.wait_for_devices()
        is_cpu = jax.default_backend() == "cpu"
        for _ in range(round(_MOST_QUIET_WAIT_S / _QUIET_S) if is_cpu else 0):
            before = time.process_time()
            time.sleep(_QUIET_S)
            if time.process_time() - before < _QUIET_S / 10:
                return

    def step(self, number: int) -> AbstractContextManager[object]:
        import jax

        return jax.profiler.StepTraceAnnotation("step", step_num=number)

    def facts(self) -> dict[str, object]:
        return describe_jax()

    def job(self) -> Job | None:
        import jax

        size = jax.process_count()
        return Job(jax.process_index(), size, patches.agree) if size > 1 else None

    def listen(self, module: ModuleType, listener: Listener) -> None:
        def on_event(awaited: str, event: str, *_: object, **__: object) -> None:
            if event == awaited:
                listener.work_begins("jax")

        if jax_is_before(0, 6, 1):
            on_lowered = functools.partial(on_event, _LOWERED)
            module.monitoring.register_event_duration_secs_listener(on_lowered)
        else:
            module.monitoring.register_scalar_listener(functools.partial(on_event, _COMPILING))
        patches.wrap_profiler(module.profiler, listener.wrap_profiler_call, listener.saved)
