"""Lowers one equation by itself, for XLA's estimate of its cost."""

import re
from dataclasses import dataclass
from typing import Any

from . import jaxprs

_FOREIGN_CALL = re.compile(r"custom_call @(?!Sharding|SPMD|xla\.sdy|annotate_|LayoutConstraint)")


@dataclass(frozen=True)
class Cost:
    flops: float
    transcendentals: float
    bytes_accessed: float


def lower(equation: Any, platform: str) -> Any:
    """Needs no device of that platform."""
    import jax

    shapes = [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)  # type: ignore[no-untyped-call,unused-ignore]
        for aval in (atom.aval for atom in equation.invars)
    ]
    return jaxprs.alone(equation).trace(*shapes).lower(lowering_platforms=(platform,))


def estimate(equation: Any) -> Cost | None:
    """None where XLA cannot see the work, as in a callback or a LAPACK routine."""
    try:
        lowered = lower(equation, "cpu")
        if _FOREIGN_CALL.search(lowered.as_text()):
            return None
        figures = lowered.cost_analysis()
        values = [figures.get(key, 0.0) for key in ("flops", "transcendentals", "bytes accessed")]
    except Exception:
        return None
    return Cost(*values) if min(values) >= 0 else None
