"""Tells a user's own tables, views and macros from ours, and renames those that have one of our
names."""

import re
from typing import NamedTuple

import duckdb

from ..engine import catalog, layouts
from ..engine.connections import Connection
from ..engine.errors import WarehouseError

# The views of the formats that had no table `_stored_views`.
_FORMAT_1 = """
    _diff_items _framework_op_rankings _framework_ops _op_step_times category_history
    category_stats compilations device_time events framework_op_stats framework_op_stats_no_idle
    hlo_op_stats imbalance kernel_stats op_diff op_history op_metrics op_placement op_support
    op_type_stats optimization_totals optimizations program_stats rollup_diff run_diff run_facts
    run_files run_properties run_warnings runs scope_history scope_stats step_op_stats step_times
    steps timing_samples timing_stats
"""
_FORMAT_2 = (
    _FORMAT_1
    + """
    _compared_work _device_ops _diff_parts _diff_rows _diff_sides _exposed_shares
    _finding_below_roofline _finding_dispatch_bound _finding_exposed_communication
    _finding_host_transfer _finding_input_stall _finding_layout_copies
    _finding_memory_near_capacity _finding_recompilation _finding_straggler
    _finding_transfer_stall _finding_wide_matmuls _idle_mover _idle_stakes _idle_stalls
    _matched_ops _measures _named_ops _op_stakes _paces _program_pairs _program_times
    _published_peaks _rollups _rooflines _row_causes _upgrade_notes _widenings class_stats
    collective_stats findings idle_causes idle_diff layer_stats memory_stats op_stats
    op_stats_no_idle op_work program_diff run_peaks source_stats step_parts stragglers work_diff
"""
)


class _Entry(NamedTuple):
    name: str
    kind: str
    comment: str | None
    definition: str


def rename_conflicts(connection: Connection, version: int) -> list[str]:
    """Renames the user's objects that have a name which this release needs, and returns messages
    that say so. Call it before upgrading a file of format `version`."""
    entries = _entries(connection)
    stored = _stored_names(connection, version)
    own_tables = layouts.by_format()[version - 1]
    ours = {
        entry
        for entry in entries
        if (
            entry.name in own_tables
            if entry.kind == "TABLE"
            # Our public views have a comment. One that the user replaced has none.
            else entry.name in stored and (entry.name.startswith("_") or entry.comment)
        )
    }
    theirs = [entry for entry in entries if entry not in ours]
    taken = {entry.name.lower() for entry in entries}
    messages = []
    for entry in filter(_has_our_name, theirs):
        name = f"my_{entry.name}"
        while name.lower() in taken:
            name = f"my_{name}"
        _rename(connection, entry, name)
        messages.append(
            f"Your {entry.kind.lower()} {entry.name} is now {name}, as opledger needs that name."
        )
        word = re.compile(rf"(?i)\b{entry.name}\b")
        if users := [
            o.name for o in theirs if o != entry and o.kind != "TABLE" and word.search(o.definition)
        ]:
            messages[-1] += (
                f" Change it in these of yours, which would read ours: {', '.join(users)}."
            )
    return messages


def _stored_names(connection: Connection, version: int) -> set[str]:
    if version > 2:
        return {name for (name,) in connection.execute("FROM _stored_views").fetchall()}
    return set((_FORMAT_1 if version == 1 else _FORMAT_2).split())


def _has_our_name(entry: _Entry) -> bool:
    """Macros and relations have separate namespaces."""
    view = catalog.views().get(entry.name.lower())
    if entry.kind == "MACRO":
        return bool(view and view.parameters)
    return bool(view and not view.parameters) or entry.name.lower() in layouts.current()


def _entries(connection: Connection) -> list[_Entry]:
    rows = connection.execute(
        """
        SELECT DISTINCT name, kind, comment, definition
        FROM (
            SELECT
                database_name, schema_name, table_name AS name, 'TABLE' AS kind, comment,
                sql AS definition
            FROM duckdb_tables()
            UNION ALL
            SELECT database_name, schema_name, view_name, 'VIEW', comment, sql FROM duckdb_views()
            UNION ALL
            SELECT
                database_name, schema_name, function_name, 'MACRO', comment,
                '(' || array_to_string(parameters, ', ') || ') AS '
                || if(function_type = 'table_macro', 'TABLE ', '') || macro_definition
            FROM duckdb_functions()
        )
        WHERE database_name = 'warehouse' AND schema_name = 'main'
        ORDER BY ALL
        """
    )
    return [_Entry(*row) for row in rows.fetchall()]


def _rename(connection: Connection, entry: _Entry, name: str) -> None:
    """DuckDB renames no macro, and no table that has an index."""
    try:
        if entry.kind == "MACRO":
            connection.execute(f"CREATE MACRO {name}{entry.definition}; DROP MACRO {entry.name}")
            return
        indexes = connection.execute(
            "SELECT index_name, sql FROM duckdb_indexes() "
            "WHERE database_name = 'warehouse' AND schema_name = 'main' AND table_name = ?",
            [entry.name],
        ).fetchall()
        for index, _ in indexes:
            connection.execute('DROP INDEX "{}"'.format(index.replace('"', '""')))
        connection.execute(f"ALTER {entry.kind} {entry.name} RENAME TO {name}")
        for _, statement in indexes:
            connection.execute(re.sub(rf'\bON (\w+\.)*"?{entry.name}\b"?', f"ON {name}", statement))
    except duckdb.Error as error:
        raise WarehouseError(
            f"opledger needs the name of your {entry.kind.lower()} {entry.name}, and could not "
            f"rename that: {error} Give it another name. The warehouse was left untouched."
        ) from error
