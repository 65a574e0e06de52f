"""A function's performance report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...ingest.live.bench.benchmarking import run_benchmark
from ...ingest.live.trace.tracing import Warehouse, warehouse_path
from ...sql.errors import OpledgerError
from ...sql.queries import Query, Table
from ...sql.store.runs import Description, Run
from ..ledger import Ledger
from ..selects.reports import PHASE_ORDER

if TYPE_CHECKING:
    import polars

STATISTICS = {
    "average": "mean_ms",
    "first": "first_ms",
    "median": "median_ms",
    "minimum": "min_ms",
    "maximum": "max_ms",
    "stddev": "stddev_ms",
}
_TIMINGS = f"FROM timing_stats WHERE run_id = ? ORDER BY {PHASE_ORDER}"


@dataclass(frozen=True)
class Report:
    run: Run
    warnings: list[str]
    _table: Table = field(repr=False)

    @property
    def timings(self) -> "polars.DataFrame":
        """The run's rows of `timing_stats`."""
        return self._table.frame()

    def time_ms(self, phase: str = "predict", statistic: str = "median") -> float | None:
        """One statistic of one phase. The standard deviation of a single sample is None."""
        rows = {row["phase"]: row for row in self._table.records()}
        if phase not in rows:
            raise OpledgerError(f"This report has no phase {phase!r}. It has {', '.join(rows)}.")
        if statistic not in STATISTICS:
            raise OpledgerError(f"{statistic!r} is not a statistic. Use {', '.join(STATISTICS)}.")
        value: float | None = rows[phase][STATISTICS[statistic]]
        return value


def benchmark(
    function: Callable[..., Any],
    /,
    *args: Any,
    device: Any = None,
    compiler_options: Mapping[str, Any] | None = None,
    budget_s: float = 5.0,
    trace: bool = True,
    db: Warehouse = None,
    name: str | None = None,
    model: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Report:
    """Times the compilation, loads and predictions of `function(*args)`, and stores a run."""
    ledger = Ledger(warehouse_path(db))
    run = run_benchmark(
        function,
        args,
        ledger.path,
        Description(name, model, labels=labels or {}),
        device=device,
        compiler_options=compiler_options,
        budget_s=budget_s,
        trace=trace,
    )
    return Report(run, ledger._warnings(run), ledger._table(Query(_TIMINGS, [run.run_id])))
