"""opledger: a ledger of where ML programs spend their time.

Only the names listed here, as docs/python.md describes them, are public.
"""

import importlib
from typing import TYPE_CHECKING, Any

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
    from opledger.ingest.live.tracing import Capture, profile

__version__ = "0.1.0"
__all__ = [
    "Capture",
    "CaptureError",
    "Ledger",
    "OpledgerError",
    "QueryError",
    "Run",
    "UnknownRunError",
    "WarehouseError",
    "connect",
    "profile",
]

# Imported on first use, so that a query loads nothing that measures.
_LAZY = {
    "Capture": "opledger.ingest.live.tracing",
    "profile": "opledger.ingest.live.tracing",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'opledger' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
