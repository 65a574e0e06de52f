"""opledger: a ledger of where ML programs spend their time.

Only the names listed here, as docs/python.md describes them, are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

from opledger._check import Check
from opledger._compare import Comparison
from opledger._diff import Diff
from opledger._history import History, Shift
from opledger._ledger import Ledger, connect
from opledger.sql.errors import (
    CaptureError,
    OpledgerError,
    QueryError,
    UnknownRunError,
    WarehouseError,
)
from opledger.sql.runs import Run

if TYPE_CHECKING:
    from opledger._benchmark import Report, benchmark
    from opledger._optimize import OptimizationReport, Optimized, optimize
    from opledger._plan import Plan, plan
    from opledger.ingest.live.collectors import Metric, register_collector
    from opledger.ingest.live.op_by_op import profile_ops
    from opledger.ingest.live.timers import Timer, register_timer
    from opledger.ingest.live.tracing import Capture, profile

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
    "Capture": "opledger.ingest.live.tracing",
    "profile": "opledger.ingest.live.tracing",
    "Timer": "opledger.ingest.live.timers",
    "register_timer": "opledger.ingest.live.timers",
    "Metric": "opledger.ingest.live.collectors",
    "register_collector": "opledger.ingest.live.collectors",
    "profile_ops": "opledger.ingest.live.op_by_op",
    "benchmark": "opledger._benchmark",
    "Report": "opledger._benchmark",
    "plan": "opledger._plan",
    "Plan": "opledger._plan",
    "Optimized": "opledger._optimize",
    "OptimizationReport": "opledger._optimize",
    "optimize": "opledger._optimize",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'opledger' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
