"""Finds out which platforms can run an equation, by lowering it for each."""

from dataclasses import dataclass, field
from typing import Any

from .. import jaxprs, op_costs

_UNITS = ("cpu", "cuda", "tpu")


@dataclass
class Support:
    states: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def unit_of(device: Any) -> str:
    if device.platform != "gpu":
        return str(device.platform)
    return "rocm" if "rocm" in device.client.platform_version.lower() else "cuda"


def find_support(equation: Any, here: str) -> Support:
    """`here` is this machine's unit. A failure to lower for another may only mean that it is
    absent."""
    units = dict.fromkeys((*_UNITS, here))
    inside = list(jaxprs.nested(equation))
    is_foreign = any(each.primitive.name == "ffi_call" for each in inside)
    errors = {}
    for unit in units:
        try:
            lowered = op_costs.lower(equation, unit)
            if is_foreign and unit == here:
                lowered.compile()
        except Exception as error:
            errors[unit] = error
    support = Support()
    for unit in units:
        state, reason = "unknown", None
        if (refusal := errors.get(unit)) is None:
            if is_foreign and unit != here:
                reason = "A foreign call lowers anywhere, but needs a handler for the platform."
            else:
                state = "supported"
        elif unit != here and any(map(jaxprs.is_callback, inside)):
            reason = f"A host callback cannot be lowered for {unit} without such a device."
        elif any(map(jaxprs.is_reference, (*equation.invars, *equation.outvars))):
            reason = "An op on a mutable reference cannot be lowered by itself."
        else:
            reason = jaxprs.first_line(refusal)
            lowers_elsewhere = len(errors) < len(units)
            if isinstance(refusal, NotImplementedError) or (
                unit in ("cpu", here) and lowers_elsewhere
            ):
                state = "unsupported"
        support.states[unit] = state
        if reason:
            support.reasons[unit] = reason
    return support
