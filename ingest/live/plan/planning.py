"""Lists a program's ops, with where each can and will run and what it should cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...stage import Stage
from .. import jaxprs, op_costs
from ..jax_version import require_jax
from .op_support import Support, find_support
from .trip_counts import trip_count


@dataclass(frozen=True)
class _Context:
    scope: str
    times: float = 1
    on_host: bool = False

    def inside(self, scope: str, times: float = 1) -> "_Context":
        return replace(self, scope=jaxprs.join(self.scope, scope), times=self.times * times)


class Planner:
    def __init__(self, stage: Stage, unit: str) -> None:
        self._stage = stage
        self._unit = unit
        self._known: dict[object, tuple[Support, op_costs.Cost | None]] = {}

    def write(self, program: jaxprs.Program) -> None:
        rows = [
            {"position": position, **self._row(*op)}
            for position, op in enumerate(self._ops(program.jaxpr, _Context(program.root)))
        ]
        self._stage.add_rows("_placements", rows)
        if types := {row["op_type"] for row in rows if row["preferred"] is None}:
            message = f"These ops cannot run on {self._unit}: {', '.join(sorted(types))}."
            self._stage.warn("cannot_run", message)
        if types := {row["op_type"] for row in rows if "cost" not in row}:
            message = f"The shares leave out ops that XLA cannot cost: {', '.join(sorted(types))}."
            self._stage.warn("cost_unknown", message)

    def _ops(self, jaxpr: Any, outer: _Context) -> Iterator[tuple[Any, _Context]]:
        for equation in jaxprs.opened(jaxpr)[0].eqns:
            # JAX has moved this from the equation's context to its parameters.
            compute_type = getattr(equation.ctx, "compute_type", None)
            on_host = equation.params.get("compute_type", compute_type) == "device_host"
            scope = jaxprs.scope_of(equation, outer.scope)
            context = _Context(scope, outer.times, outer.on_host or on_host)
            if bodies := self._bodies(equation, context):
                for body in bodies:
                    yield from self._ops(*body)
            else:
                yield equation, context

    def _bodies(self, equation: Any, context: _Context) -> list[tuple[Any, _Context]]:
        primitive, params = equation.primitive.name, equation.params
        if call := jaxprs.called(equation):
            return [(call[1], context.inside(call[0]))]
        if primitive == "platform_index":  # older JAX does not say each branch's platform
            require_jax(0, 6, 1, to="plan a program that uses lax.platform_dependent")
        if primitive == "compute_on":
            return [(params["jaxpr"], context)]
        if primitive == "custom_linear_solve":
            return [(params["jaxprs"].solve, context)]
        if primitive == "scan":
            return [(params["jaxpr"], context.inside("while/body", params["length"]))]
        if primitive == "while":
            if (trips := trip_count(equation)) is None:
                message = f"How often {context.scope}/while runs is not known, so it counts once."
                self._stage.warn("unknown_trip_count", message)
                trips = 1
            return [
                (params["cond_jaxpr"], context.inside("while/cond", trips + 1)),
                (params["body_jaxpr"], context.inside("while/body", trips)),
            ]
        if primitive == "cond":
            taken = self._possible_branches(params)
            return [
                (params["branches"][n], context.inside(f"cond/branch_{n}_fun", 1 / len(taken)))
                for n in taken
            ]
        return []

    def _possible_branches(self, params: Any) -> list[int]:
        """Of a `platform_dependent` choice, only the device's branch is ever compiled."""
        platforms = params.get("branches_platforms") or ()
        own = [n for n, names in enumerate(platforms) if names is None or self._unit in names]
        return own[:1] or list(range(len(params["branches"])))

    def _row(self, equation: Any, context: _Context) -> dict[str, Any]:
        key = jaxprs.signature(equation)
        if key not in self._known:
            self._known[key] = find_support(equation, self._unit), op_costs.estimate(equation)
        support, cost = self._known[key]
        unit, reasons = self._unit, dict(support.reasons)
        if jaxprs.is_callback(equation):
            unit, reasons["cpu"] = "cpu", "A callback runs in Python, on the host."
        elif context.on_host:
            unit = "cpu"
            reasons.setdefault(unit, "compute_on places it on the host.")
        states = support.states | ({"cpu": "supported"} if jaxprs.is_callback(equation) else {})
        row = {
            "op_name": jaxprs.join(context.scope, equation.primitive.name),
            "op_type": equation.primitive.name,
            "preferred": None if states[unit] == "unsupported" else unit,
            "support": states,
            "reasons": reasons,
            "source": jaxprs.source_of(equation),
        }
        if cost is not None:
            row["flops"] = context.times * cost.flops
            row["bytes_accessed"] = context.times * cost.bytes_accessed
            row["cost"] = context.times * (cost.flops + cost.transcendentals + cost.bytes_accessed)
        return row
