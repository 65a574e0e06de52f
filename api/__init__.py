"""The public names, as docs/python.md describes them. `opledger` passes them on."""

import importlib
from typing import TYPE_CHECKING, Any

from ..sql.errors import CaptureError, OpledgerError, QueryError, UnknownRunError, WarehouseError
from ..sql.runs import Run
from ._check import Check
from ._compare import Comparison
from ._diff import Diff
from ._history import History, Shift
from ._ledger import Ledger, connect

if TYPE_CHECKING:
    from ..ingest.live.collectors import Metric, register_collector
    from ..ingest.live.op_by_op import profile_ops
    from ..ingest.live.timers import Timer, register_timer
    from ..ingest.live.tracing import Capture, profile
    from ._benchmark import Report, benchmark
    from ._optimize import OptimizationReport, Optimized, optimize
    from ._plan import Plan, plan

__version__ = "0.1.0"
__all__ = [
    "Capture",
    "CaptureError",
    "Check",
    "Comparison",
    "Diff",
    "History",
    "Ledger",
    "Metric",
    "OpledgerError",
    "OptimizationReport",
    "Optimized",
    "Plan",
    "QueryError",
    "Report",
    "Run",
    "Shift",
    "Timer",
    "UnknownRunError",
    "WarehouseError",
    "benchmark",
    "connect",
    "optimize",
    "plan",
    "profile",
    "profile_ops",
    "register_collector",
    "register_timer",
]

# Imported on first use, so that a query loads nothing that measures.
_LAZY = {
    "Capture": "..ingest.live.tracing",
    "profile": "..ingest.live.tracing",
    "Timer": "..ingest.live.timers",
    "register_timer": "..ingest.live.timers",
    "Metric": "..ingest.live.collectors",
    "register_collector": "..ingest.live.collectors",
    "profile_ops": "..ingest.live.op_by_op",
    "benchmark": "..api._benchmark",
    "Report": "..api._benchmark",
    "plan": "..api._plan",
    "Plan": "..api._plan",
    "Optimized": "..api._optimize",
    "OptimizationReport": "..api._optimize",
    "optimize": "..api._optimize",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)
