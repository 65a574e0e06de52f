"""One run's rows of a view, in the order in which they are best read."""

from ...sql.engine.queries import Query

PHASE_ORDER = "list_position(['compile', 'load_uncached', 'load', 'predict'], phase), phase"
_ORDERS = {
    "collective_stats": "executions * (wait_us + transfer_us) DESC, hlo_op, op_name",
    "compilations": "start_us",
    "device_time": "host, length(device), device",
    "findings": "rank",
    "idle_causes": "idle_us DESC, host, device, cause, name",
    "imbalance": "level, compute_us DESC, host, device",
    "memory_stats": "is_device DESC, peak_bytes DESC, host, memory",
    "op_metrics": "metric, value DESC, op_name",
    "op_placement": "position",
    "op_support": "position, unit",
    "optimizations": "position",
    "phase_stats": "wall_pct DESC, phase",
    "program_stats": "wall_time_us DESC",
    "slow_steps": "extra_us DESC, step",
    "step_parts": "position",
    "timing_samples": "sample",
    "timing_stats": PHASE_ORDER,
}


def rows(view: str, run_id: str, *, order: str | None = None, with_id: bool = False) -> Query:
    return Query(
        f"SELECT *{'' if with_id else ' EXCLUDE (run_id)'}\nFROM {view}\nWHERE run_id = ?\n"
        f"ORDER BY {order or _ORDERS.get(view, 'ALL')}",
        [run_id],
    )
