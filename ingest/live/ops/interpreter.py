"""Evaluates a jaxpr, following calls and control flow, and hands each op to a function."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from .. import jaxprs
from ..jaxprs import join

RunOp = Callable[[Any, str, list[Any]], list[Any]]


def evaluate(closed: Any, inputs: Sequence[Any], outer: str, run_op: RunOp) -> list[Any]:
    """`run_op` gets an equation, its name and its operands, and returns its results."""
    jaxpr, consts = jaxprs.opened(closed)
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*consts, *inputs], strict=True))
    last_use = {
        atom: position
        for position, atoms in enumerate([*(each.invars for each in jaxpr.eqns), jaxpr.outvars])
        for atom in atoms
        if not jaxprs.is_literal(atom)
    }

    def read(atom: Any) -> Any:
        return atom.val if jaxprs.is_literal(atom) else values[atom]

    for position, equation in enumerate(jaxpr.eqns):
        scope = jaxprs.scope_of(equation, outer)
        results = _apply(equation, list(map(read, equation.invars)), scope, run_op)
        values.update(zip(equation.outvars, results, strict=True))
        # Otherwise every intermediate array would stay in memory until the end.
        for atom in (*equation.invars, *equation.outvars):
            if not jaxprs.is_literal(atom) and last_use.get(atom, position) == position:
                values.pop(atom, None)
    return list(map(read, jaxpr.outvars))


def _apply(equation: Any, operands: list[Any], scope: str, run_op: RunOp) -> list[Any]:
    primitive, params = equation.primitive.name, equation.params
    if call := jaxprs.called(equation):
        return evaluate(call[1], operands, join(scope, call[0]), run_op)
    if primitive == "cond":
        index = min(max(int(operands[0]), 0), len(params["branches"]) - 1)
        inner = join(scope, f"cond/branch_{index}_fun")
        return evaluate(params["branches"][index], operands[1:], inner, run_op)
    # Under vmap each lane has its own predicate, and JAX must do the masking.
    if primitive == "while" and not params["cond_jaxpr"].out_avals[0].shape:
        return _while(params, operands, scope, run_op)
    if primitive == "scan" and params["length"]:
        constants, carried = _scan_layout(equation)
        if not any(map(jaxprs.is_reference, equation.invars[constants + carried :])):
            return _scan(equation, operands, join(scope, "while/body"), run_op)
    return run_op(equation, join(scope, primitive), operands)


def _while(params: Any, operands: list[Any], scope: str, run_op: RunOp) -> list[Any]:
    first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    for_test, for_body, carry = operands[:first], operands[first:second], operands[second:]
    test, body = join(scope, "while/cond"), join(scope, "while/body")
    while evaluate(params["cond_jaxpr"], for_test + carry, test, run_op)[0]:
        carry = evaluate(params["body_jaxpr"], for_body + carry, body, run_op)
    return carry


def _scan_layout(equation: Any) -> tuple[int, int]:
    """How many operands are constant and carried. The parameters for this vary between releases."""
    body = jaxprs.opened(equation.params["jaxpr"])[0]

    def unsliced(outer: Any, inner: Any) -> int:
        ranks = ([getattr(atom.aval, "ndim", 0) for atom in atoms] for atoms in (outer, inner))
        return sum(a == b for a, b in zip(*ranks, strict=True))

    carried = unsliced(equation.outvars, body.outvars)
    return unsliced(equation.invars, body.invars) - carried, carried


def _scan(equation: Any, operands: list[Any], scope: str, run_op: RunOp) -> list[Any]:
    params = equation.params
    constants, carried = _scan_layout(equation)
    carry = operands[constants : constants + carried]
    order = -1 if params["reverse"] else 1
    rows = []
    for step in range(params["length"])[::order]:
        slices = [
            jax.lax.dynamic_index_in_dim(each, step, keepdims=False)
            for each in operands[constants + carried :]
        ]
        results = evaluate(params["jaxpr"], operands[:constants] + carry + slices, scope, run_op)
        carry = results[:carried]
        rows.append(results[carried:])
    return carry + [jnp.stack(column) for column in zip(*rows[::order], strict=True)]
