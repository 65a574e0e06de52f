"""Reads how often a while loop runs, where it counts between constants."""

import math
from typing import Any

from ..jaxprs import is_literal, opened


def trip_count(loop: Any) -> int | None:
    test, body = (opened(loop.params[key])[0] for key in ("cond_jaxpr", "body_jaxpr"))
    comparison = _producer(test, test.outvars[0])
    if comparison is None or comparison.primitive.name not in ("lt", "le", "gt", "ge"):
        return None
    counter, limit = comparison.invars
    carried = test.invars[loop.params["cond_nconsts"] :]
    place = next((n for n, atom in enumerate(carried) if atom is counter), None)
    if place is None:
        return None
    from_end = place - len(carried)
    update = _producer(body, body.outvars[from_end])
    if update is None or update.primitive.name not in ("add", "sub"):
        return None
    constants = (loop.invars[from_end], limit, update.invars[1])
    if update.invars[0] is not body.invars[from_end] or not all(map(_is_integer, constants)):
        return None
    first, last, step = (int(atom.val) for atom in constants)
    direction = 1 if comparison.primitive.name in ("lt", "le") else -1
    step *= direction * (1 if update.primitive.name == "add" else -1)
    distance = direction * (last - first) + (comparison.primitive.name in ("le", "ge"))
    return max(0, math.ceil(distance / step)) if step > 0 else None


def _producer(jaxpr: Any, atom: Any) -> Any:
    return next((each for each in jaxpr.eqns if any(out is atom for out in each.outvars)), None)


def _is_integer(atom: Any) -> bool:
    return is_literal(atom) and not atom.aval.shape and atom.aval.dtype.kind in "iu"
