"""The frameworks that can be traced, by the names of their modules."""

from ....sql.engine.errors import OpledgerError
from .jax_tracing import JaxTracer
from .torch_tracing import TorchTracer
from .tracers import Tracer

TRACERS: dict[str, type[Tracer]] = {"jax": JaxTracer, "torch": TorchTracer}


def tracer_of(framework: str) -> type[Tracer]:
    if framework not in TRACERS:
        raise OpledgerError(f"A framework is {' or '.join(map(repr, TRACERS))}, not {framework!r}.")
    return TRACERS[framework]
