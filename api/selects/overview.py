"""The tables that make up one run's overview."""

from ...sql.queries import Query, Table, fetch
from ...sql.warehouse import Connection
from . import ops as _selects
from . import reports as _reports

_TOP_OPS = 8

_STEP_COUNTS = """\
SELECT status, count(DISTINCT step) AS steps
FROM steps WHERE run_id = ? GROUP BY status ORDER BY min(step), status"""

_COMPILATIONS = """\
SELECT
    coalesce(function_name, '(ahead of time)') AS function_name,
    count(*) AS compilations,
    count(*) FILTER (is_recompile) AS recompiles,
    sum(duration_us) AS duration_us,
    list(DISTINCT step ORDER BY step) FILTER (step IS NOT NULL) AS in_steps
FROM compilations WHERE run_id = ? GROUP BY 1 ORDER BY recompiles DESC, duration_us DESC"""


def queries(run_id: str) -> dict[str, Query]:
    return {
        "run": Query("FROM runs WHERE run_id = ?", [run_id]),
        "properties": _selects.of_run("run_properties", run_id),
        "warnings": _selects.of_run("run_warnings", run_id),
        "step_counts": Query(_STEP_COUNTS, [run_id]),
        "device_time": _selects.of_run("device_time", run_id, "host, length(device), device"),
        "imbalance": _selects.of_run("imbalance", run_id, "level, compute_us DESC, host, device"),
        "compilations": Query(_COMPILATIONS, [run_id]),
        "timings": Query(
            f"FROM timing_stats WHERE run_id = ? ORDER BY {_reports.PHASE_ORDER}", [run_id]
        ),
        "optimizations": _selects.of_run("optimizations", run_id, "position"),
        "placement": _selects.of_run("op_placement", run_id, "cost_weight DESC, position"),
        "top_ops": _selects.ops(run_id, idle=False, top=_TOP_OPS),
    }


def overview(connection: Connection, run_id: str) -> dict[str, Table]:
    return {name: fetch(connection, query) for name, query in queries(run_id).items()}
