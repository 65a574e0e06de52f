"""A function's compute plan, made without running it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...ingest.live import jaxprs, measured
from ...ingest.live.devices import find_device
from ...ingest.live.measured import Warehouse, warehouse_path
from ...ingest.live.plan.op_support import unit_of
from ...ingest.live.plan.planning import Planner
from ...sql.store.runs import Description, Run
from ..ledger import Ledger
from ..selects import one_run
from ..workbench import Workbench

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
        return self._rows("op_placement")

    @property
    def support(self) -> "polars.DataFrame":
        """The run's rows of `op_support`: each op's state on each unit, with the reason."""
        return self._rows("op_support")

    def _rows(self, view: str) -> "polars.DataFrame":
        query = one_run.rows(view, self.run.run_id, with_id=True)
        return self._ledger.sql(query.text, query.parameters)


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
    ledger = Workbench(warehouse_path(db))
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
    return Plan(run, ledger.warnings(run), Ledger(ledger.path))
