"""A function's compute plan, made without running it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...ingest.live import jaxprs, measured
from ...ingest.live.devices import find_device
from ...ingest.live.plan.op_support import unit_of
from ...ingest.live.plan.planning import Planner
from ...ingest.live.trace.tracing import Warehouse, warehouse_path
from ...sql.queries import Query
from ...sql.store.runs import Description, Run
from ..ledger import Ledger

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True)
class Plan:
    run: Run
    warnings: list[str]
    _ledger: Ledger = field(repr=False)

    @property
    def ops(self) -> "polars.DataFrame":
        """The run's rows of `op_placement`, in the program's order."""
        return self._ledger._frame(self._rows("op_placement", "position"))

    @property
    def support(self) -> "polars.DataFrame":
        """The run's rows of `op_support`: each op's state on each unit, with the reason."""
        return self._ledger._frame(self._rows("op_support", "position, unit"))

    def _rows(self, view: str, order: str) -> Query:
        return Query(f"FROM {view} WHERE run_id = ? ORDER BY {order}", [self.run.run_id])


def plan(
    function: Callable[..., Any],
    /,
    *args: Any,
    device: Any = None,
    db: Warehouse = None,
    name: str | None = None,
    model: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Plan:
    """Stores where each op of `function(*args)` can and will run, and its share of the cost.

    The function is traced, never run, so arrays may be `jax.ShapeDtypeStruct`s.
    """
    ledger = Ledger(warehouse_path(db))
    description = Description(name, model, labels=labels or {})
    measured.check_storable(ledger.path, description)
    chosen = find_device(device)
    program = jaxprs.trace(function, args)
    run = measured.store_measured(
        ledger.path,
        "plan",
        description,
        lambda stage: Planner(stage, unit_of(chosen)).write(program),
        subject=program.name,
        properties={"device_kind": chosen.device_kind},
    )
    return Plan(run, ledger._warnings(run), ledger)
