"""The collectors that come with opledger."""

import mmap
import time
from pathlib import Path
from typing import Any

from .. import jaxprs, op_costs
from .metrics import Metric


class EquationAware:
    """A collector that is told which equation comes next, before any collector starts."""

    equation: Any = None

    def expect(self, equation: Any) -> None:
        self.equation = equation


class CpuTime:
    """The CPU time of the whole process, as XLA works on other threads than the caller's."""

    def start(self, device: Any) -> tuple[int, int] | None:
        if device.platform != "cpu":
            return None
        return time.perf_counter_ns(), time.process_time_ns()

    def stop(self, state: tuple[int, int]) -> dict[str, Metric]:
        used = time.process_time_ns() - state[1]
        passed = max(time.perf_counter_ns() - state[0], 1)
        return {"cpu_time": Metric.duration(used / 1000), "cores_busy": Metric.ratio(used / passed)}


class Memory(EquationAware):
    def start(self, device: Any) -> tuple[Any, int | None]:
        return device, _bytes_in_use(device)

    def stop(self, state: tuple[Any, int | None]) -> dict[str, Metric]:
        device, before = state
        after = _bytes_in_use(device)
        avals = [atom.aval for atom in self.equation.outvars if hasattr(atom.aval, "dtype")]
        metrics = {"output_bytes": Metric.count(sum(a.size * a.dtype.itemsize for a in avals))}
        if before is not None and after is not None:
            metrics["memory_growth_bytes"] = Metric.count(after - before)
        return metrics


class Flops(EquationAware):
    def __init__(self) -> None:
        self._costs: dict[object, op_costs.Cost | None] = {}
        self._next: op_costs.Cost | None = None

    def expect(self, equation: Any) -> None:
        key = jaxprs.signature(equation)
        if key not in self._costs:
            self._costs[key] = op_costs.estimate(equation)
        self._next = self._costs[key]

    def start(self, device: Any) -> op_costs.Cost | None:
        return self._next

    def stop(self, state: op_costs.Cost) -> dict[str, Metric]:
        return {name: Metric.count(value) for name, value in vars(state).items()}


def _bytes_in_use(device: Any) -> int | None:
    if device.platform != "cpu":
        in_use: int | None = (device.memory_stats() or {}).get("bytes_in_use")
        return in_use
    # The CPU allocator keeps no statistics, so the process's resident memory stands in.
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return None


# Collectors start in this order and stop in reverse, so cpu_time leaves out the others' work.
SHIPPED: dict[str, Any] = {"flops": Flops, "memory": Memory, "cpu_time": CpuTime}
