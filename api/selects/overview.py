"""The tables that make up one run's overview."""

from ...sql.engine.queries import Query
from . import one_run, op_charts, ops
from .focus import Focus

_TOP_OPS, _DOTS = 8, 300
_LEAST_FLOPS_PER_BYTE = 0.001  # a copy that adds one index would stretch both axes by decades

# A step counts once, and as steady if it is on any device.
_STEP_COUNTS = """\
SELECT status, count(*) AS steps
FROM (
    SELECT step, if(bool_or(is_steady), 'steady', min(status)) AS status
    FROM steps WHERE run_id = ? GROUP BY step
)
GROUP BY status ORDER BY min(step), status"""

_PROGRAMS = """\
SELECT program, inputs, executions, median_us, p99_us, wall_time_us, wall_pct
FROM _program_times WHERE run_id = ? ORDER BY rank"""

_IDLE_CAUSES = """\
SELECT cause, name, sum(idle_us) AS idle_us, sum(per_step_us) AS per_step_us
FROM idle_causes WHERE run_id = ? AND cause IS NOT NULL
GROUP BY ALL ORDER BY per_step_us DESC, idle_us DESC, cause, name"""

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
        "properties": one_run.rows("run_properties", run_id),
        "warnings": one_run.rows("run_warnings", run_id),
        "peaks": one_run.rows("run_peaks", run_id),
        "findings": one_run.rows("findings", run_id),
        "step_parts": one_run.rows("step_parts", run_id),
        "phases": one_run.rows("phase_stats", run_id),
        "slow_steps": one_run.rows("slow_steps", run_id),
        "memory": one_run.rows("memory_stats", run_id),
        "idle_causes": Query(_IDLE_CAUSES, [run_id]),
        "step_counts": Query(_STEP_COUNTS, [run_id]),
        "step_times": one_run.rows("step_times", run_id, order="strength DESC"),
        "programs": Query(_PROGRAMS, [run_id]),
        "device_time": one_run.rows("device_time", run_id),
        "imbalance": one_run.rows("imbalance", run_id),
        "stragglers": one_run.rows("stragglers", run_id),
        "compilations": Query(_COMPILATIONS, [run_id]),
        "timings": one_run.rows("timing_stats", run_id, with_id=True),
        "optimizations": one_run.rows("optimizations", run_id),
        "optimization_totals": one_run.rows("optimization_totals", run_id),
        "placement": one_run.rows("op_placement", run_id, order="cost_weight DESC, position"),
        "top_ops": ops.grouped(run_id, idle=False, top=_TOP_OPS),
    }


def dots(run_id: str, part: Focus) -> Query:
    """A roofline's points, with how many are left out and the share of the time that is drawn."""
    every = op_charts.roofline(run_id, part)
    return Query(
        f"""\
SELECT *, known - count(*) OVER () AS left_out, sum(self_pct) OVER () AS drawn_pct
FROM (
    FROM (SELECT *, count(*) OVER () AS known FROM ({every.text}))
    WHERE flops_per_byte >= {_LEAST_FLOPS_PER_BYTE}
    ORDER BY self_pct DESC, op_name, hlo_op
    LIMIT {_DOTS}
)
ORDER BY self_pct DESC, op_name, hlo_op""",
        every.parameters,
    )
