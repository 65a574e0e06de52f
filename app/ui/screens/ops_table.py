"""The tables of a run's ops, source lines, instructions and kernels."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from ....api import Run
from ....api.display import phrases
from ....api.selects import ops
from ....api.selects.focus import WHOLE, Focus
from ....api.tables import Query
from ....api.workbench import Workbench
from .. import links, state, tables, url, widgets
from ..links import Link

Record = dict[str, Any]

_HEIGHT = 15
_SHOWN = {
    "hlo": [
        *("hlo_op", "self_time_us", "self_pct", "occurrences", "avg_time_us", "display_name"),
        *("shape", "program", "category", "wall_time_us", "rank", "user_source", "fusion_members"),
        *("model_flop_rate_gflops", "memory_bw_gibs", "operational_intensity"),
    ],
    "source": ["user_source", "side", "self_time_us", "wall_time_us", "wall_pct", "occurrences"],
    "kernel": [
        *("kernel_name", "total_time_us", "total_pct", "occurrences", "avg_time_us"),
        *("display_name", "min_time_us", "max_time_us", "rank", "grid", "block"),
        *("registers_per_thread", "shared_memory_bytes", "occupancy_pct"),
    ],
    "work": [
        *("op_name", "op_class", "self_pct", "time_us", "executions", "flops", "bytes_accessed"),
        *("bound_by", "roofline_pct", "hlo_op", "shape", "operand_shapes", "program"),
        *("user_source", "note"),
    ],
}
# What each table's percentages are shares of, and whether that holds idle time.
_SHARES = {
    "hlo": ("the devices' self time", True),
    "source": ("the devices' wall time", False),
    "kernel": ("the kernels' time", False),
    "work": ("the devices' self time", False),
}
# The filters that links set, which match a whole value: each one's parameter, and its column.
_OF_OPS = {"of_type": "op_type"}
_OF_WORK = {
    "class": "op_class",
    "source": "user_source",
    "program": "program",
    "program_id": "program_id",
}


def to_work(filters: Mapping[str, str | None]) -> Link:
    """The Work tab, with these filters and no others."""
    return Link(
        None, {"tab": "Work", **dict.fromkeys(("name", "op", "per_step", *_OF_WORK)), **filters}
    )


def to_source(row: Record) -> Link | None:
    is_a_line = row.get("side", "device") == "device"
    source = row["user_source"]
    return to_work({"source": source}) if is_a_line and not source.startswith("(") else None


def to_ops(filters: Mapping[str, str | None]) -> Link:
    """The Ops tab, with these filters and no others."""
    cleared = dict.fromkeys(("name", "type", "op", "per_step", "in_scope", *_OF_OPS))
    return Link(None, {"tab": "Ops", **cleared, **filters})


def to_scope(scope: str) -> Link:
    """The ops in and below a scope."""
    return to_ops({"in_scope": scope, "side": "device"})


def idle_toggle() -> bool:
    return url.toggle("Include idle", "idle", True)


def render(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _search()
        op_type = url.text("Type", "type", placeholder="Contains", width=150)
        side = url.optional("Side", "side", ("device", "host"), width=130)
        idle = idle_toggle()
        part = _part(run, "op")
        url.toggle("Pretty-print the CSV", "pretty")
        widgets.chips({"in_scope": "Scope", "of_type": "Type"})
    scope = url.get("in_scope") or None
    unsorted = ops.grouped(
        run.run_id,
        idle=idle,
        side=side,
        op_type=op_type,
        name=name,
        scope=scope,
        equal=_equal(_OF_OPS),
        part=part,
    )

    def sort(default: Query, column: str, descending: bool) -> Query:
        is_known = column in ops.SORT_COLUMNS
        return ops.sorted_ops(unsorted, column, descending) if is_known else default

    leads = {
        "op_name": lambda row: (
            None if row["kind"] == "idle" else links.to_op(row["op_name"], row["side"])
        ),
        "user_source": to_source,
    }
    tables.of_query(
        "",
        ops.sorted_ops(unsorted, "rank", False),
        tables.Look(
            ops.SORT_COLUMNS,
            "op_stats",
            _HEIGHT,
            leads,
            note=phrases.shares_of("each side's self time", part, idle=idle),
        ),
        title=f"The run's ops, {part.description}",
        export=f"{run.name}-ops",
        empty="No op matches.",
        sort=sort,
    )


def render_hlo(run: Run) -> None:
    query = ops.grouped(run.run_id, "hlo", name=_search())
    _table(run, "hlo", query, "No HLO instruction matches. Only runs of XLA have any.")


def render_sources(run: Run) -> None:
    query = ops.grouped(run.run_id, "source", idle=False, name=_search("Line", "line"))
    _table(run, "source", query, "No source line matches.")


def render_kernels(run: Run) -> None:
    query = ops.grouped(run.run_id, "kernel", name=_search())
    _table(run, "kernel", query, "No kernel matches. Only GPU runs have any.")


def render_work(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _search()
        part = _part(run, "work")
        widgets.chips({"class": "Class", "source": "Line", "program": "Program"}, ["program_id"])
    query = ops.grouped(run.run_id, "work", name=name, equal=_equal(_OF_WORK), part=part)
    title = f"Work per execution, {part.description}"
    _table(run, "work", query, "No op on a device matches.", title, part)


def _equal(filters: Mapping[str, str]) -> dict[str, str | None]:
    return {column: url.get(key) or None for key, column in filters.items()}


def _search(label: str = "Name", key: str = "name") -> str:
    return url.text(label, key, placeholder="Contains", width=280)


def _part(run: Run, by: str) -> Focus:
    """Offers the steady steps in place of the whole capture."""
    facts = state.facts(run)
    if facts["step_basis"] == "capture" or not facts["busy_time_us"]:
        return WHOLE
    about = "The mean steady step on one device, in place of the whole capture on all of them."
    return state.read(
        Workbench.focus, run, by, url.toggle("Per step", "per_step", help=about), None
    )


def _table(
    run: Run, by: str, query: Query, empty: str, title: str = "", part: Focus = WHOLE
) -> None:
    leads = {
        "hlo_op": lambda row: links.to_op(row.get("display_name") or row["op_name"]),
        "display_name": lambda row: links.to_op(row["display_name"]),
        "op_name": lambda row: links.to_op(row["op_name"]),
        "user_source": to_source,
    }
    whole, idle = _SHARES[by]
    look = tables.Look(
        _SHOWN[by],
        ops.GROUPINGS[by].view,
        _HEIGHT,
        leads,
        headings={"display_name": "op name"},
        note=phrases.shares_of(whole, part, idle=idle),
    )
    tables.of_query(by, query, look, title=title, export=f"{run.name}-{by}", empty=empty)
