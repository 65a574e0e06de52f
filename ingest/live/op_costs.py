"""Lowers one equation by itself, for XLA's estimate of its cost."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from . import jaxprs

_FOREIGN_CALL = re.compile(r"custom_call @(?!Sharding|SPMD|xla\.sdy|annotate_|LayoutConstraint)")


@dataclass(frozen=True)
class Cost:
    flops: float
    transcendentals: float
    bytes_accessed: float


def lower(equation: Any, platform: str | None) -> Any:
    """Needs no device of that platform. None is the default backend's."""
    import jax

    shapes = [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)  # type: ignore[no-untyped-call,unused-ignore]
        for aval in (atom.aval for atom in equation.invars)
    ]
    platforms = None if platform is None else (platform,)
    return jaxprs.alone(equation).trace(*shapes).lower(lowering_platforms=platforms)


def _on_the_cpu() -> AbstractContextManager[object]:
    """Makes the CPU the default device, as that one's backend estimates a lowered program's
    cost."""
    import jax

    try:
        on_cpu: AbstractContextManager[object] = jax.default_device(
            jax.local_devices(backend="cpu")[0]
        )
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return nullcontext()
    return on_cpu


def estimate(equation: Any) -> Cost | None:
    """None where XLA cannot see the work, as in a callback or a LAPACK routine."""
    try:
        with _on_the_cpu():
            lowered = lower(equation, "cpu")
        if _FOREIGN_CALL.search(lowered.as_text()):
            return None
        figures = lowered.cost_analysis()
        if figures is None:  # a plugin, such as CUDA's, costs only what it has compiled
            figures = lower(equation, None).compile().cost_analysis()
        values = [figures.get(key, 0.0) for key in ("flops", "transcendentals", "bytes accessed")]
    except Exception:
        return None
    return Cost(*values) if min(values) >= 0 else None
