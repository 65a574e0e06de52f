"""Runs single ops between the collectors' calls, and keeps what they measure."""

import functools
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jax

from ...stage import Stage, storable
from .. import jaxprs
from .metrics import Metric, as_metric
from .shipped_collectors import EquationAware

log = logging.getLogger("opledger")


@dataclass
class _CollectorEntry:
    """A collector, with its samples and any failure in this run."""

    name: str
    collector: Any = None
    samples: list[tuple[str, str, Metric]] = field(default_factory=list)
    failure: str | None = None

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Sums over only some of the calls would mislead.
            self.samples.clear()
            self.failure = (
                f"The collector {self.name} failed {doing}, so its metrics are left out. "
                f"{jaxprs.first_line(error)}"
            )
            log.warning("%s", self.failure)


@dataclass
class _CompiledOp:
    """An equation compiled for its operands, and its row of `_reported_ops`."""

    call: Callable[..., list[Any]]
    device: Any
    row: dict[str, Any]


class OpRunner:
    def __init__(
        self, collectors: Sequence[tuple[str, Callable[[], Any]]], devices: Sequence[Any]
    ) -> None:
        self._default_device = devices[0]
        self._compiled_ops: dict[object, _CompiledOp] = {}
        self._collectors = [_CollectorEntry(name) for name, _ in collectors]
        for entry, (_, make) in zip(self._collectors, collectors, strict=True):
            with entry.guarded("in init"):
                entry.collector = make()
                if hasattr(entry.collector, "init"):
                    entry.collector.init(list(devices))

    def run(self, equation: Any, name: str, operands: list[Any]) -> list[Any]:
        key = (id(equation), name, tuple(map(_placement, operands)))
        if key not in self._compiled_ops:
            self._compiled_ops[key] = self._prepare(equation, name, operands)
        op = self._compiled_ops[key]
        jax.block_until_ready([each for each in operands if isinstance(each, jax.Array)])  # type: ignore[no-untyped-call]
        started = self._start(equation, name, op.device)
        try:
            before = time.perf_counter_ns()
            results = _finished(equation, op.call(*operands))
            elapsed_ps = 1000 * (time.perf_counter_ns() - before)
        finally:
            self._stop(started, name)
        op.row["occurrences"] += 1
        op.row["total_ps"] += elapsed_ps
        op.row["self_ps"] += elapsed_ps
        return results

    def write(self, stage: Stage) -> None:
        stage.add_rows("_reported_ops", (op.row for op in self._compiled_ops.values()))
        stage.add_rows("_metric_samples", self._sample_rows())
        for entry in self._collectors:
            if entry.failure:
                stage.warn("collector_failed", entry.failure)

    def _prepare(self, equation: Any, name: str, operands: list[Any]) -> _CompiledOp:
        device = next(iter(devices_of(operands)), self._default_device)
        row = {
            "side": "device",
            "device": f"{device.platform.upper()}:{device.id}",
            "op_name": name,
            "op_type": equation.primitive.name,
            "shape": ", ".join(atom.aval.str_short(True) for atom in equation.outvars) or None,
            "source": jaxprs.source_of(equation),
        }
        totals = dict.fromkeys(("occurrences", "total_ps", "self_ps"), 0)
        return _CompiledOp(_compiled(equation, operands), device, row | totals)

    def _start(self, equation: Any, name: str, device: Any) -> list[tuple[_CollectorEntry, Any]]:
        for entry in self._collectors:
            if not entry.failure and isinstance(entry.collector, EquationAware):
                with entry.guarded(f"before {name}"):
                    entry.collector.expect(equation)
        started = []
        for entry in self._collectors:
            if not entry.failure:
                with entry.guarded(f"in start, at {name}"):
                    if (state := entry.collector.start(device)) is not None:
                        started.append((entry, state))
        return started

    def _stop(self, started: list[tuple[_CollectorEntry, Any]], name: str) -> None:
        for entry, state in reversed(started):
            with entry.guarded(f"in stop, at {name}"):
                metrics = entry.collector.stop(state) or {}
                entry.samples += [(name, str(key), as_metric(v)) for key, v in metrics.items()]

    def _sample_rows(self) -> Iterator[dict[str, object]]:
        owners: dict[str, _CollectorEntry] = {}
        for entry in self._collectors:
            for op_name, key, metric in entry.samples:
                # Two collectors' values must not be added together.
                unique = key if owners.setdefault(key, entry) is entry else f"{entry.name}.{key}"
                row = {"op_name": op_name, "metric": unique, "kind": metric.kind}
                if isinstance(metric.value, str):
                    yield {**row, "text": storable(metric.value)}
                elif math.isfinite(metric.value):
                    yield {**row, "value": metric.value}


def devices_of(values: Sequence[Any]) -> list[Any]:
    arrays = [each for each in values if _placement(each)]
    return sorted({d for each in arrays for d in each.sharding.device_set}, key=lambda d: d.id)


def _placement(value: Any) -> object:
    """What, beside its type, makes JAX compile again for an operand."""
    if jaxprs.is_reference_value(value) or not isinstance(value, jax.Array):
        return None
    return value.sharding, value.committed, getattr(value, "weak_type", False)


def _compiled(equation: Any, operands: list[Any]) -> Callable[..., list[Any]]:
    """A call that is already compiled, so that no compilation is timed. A simple op is warmed up by
    running it once. An op with side effects or nested ops is compiled ahead of time instead."""
    inside = list(jaxprs.nested(equation))
    on_references = any(map(jaxprs.is_reference, (*equation.invars, *equation.outvars)))
    if len(inside) > 1 or jaxprs.is_callback(equation) or (equation.effects and not on_references):
        call: Callable[..., list[Any]] = jaxprs.alone(equation).lower(*operands).compile()
        return call
    copies = [
        jax.new_ref(each[...]) if jaxprs.is_reference_value(each) else each for each in operands
    ]
    _finished(equation, jaxprs.bind(equation, *copies))
    return functools.partial(jaxprs.bind, equation)


def _finished(equation: Any, results: list[Any]) -> list[Any]:
    for result in results:
        if not jaxprs.is_reference_value(result) and hasattr(result, "block_until_ready"):
            result.block_until_ready()
    if equation.effects:
        jax.effects_barrier()  # type: ignore[no-untyped-call]
    return results
