"""What changed between two runs, and what can be followed over many."""

from collections.abc import Mapping

from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query
from .conditions import Conditions
from .paths import enclosing_paths

GROUPINGS = ("op", "scope", "class", "phase", "type", "category", "program")

_BUSY_HEADLINE = """\
* REPLACE (
    base_busy_us AS base_us,
    new_busy_us AS new_us,
    new_busy_us - base_busy_us AS delta_us,
    100 * (new_busy_us - base_busy_us) / nullif(base_busy_us, 0) AS change_pct
)"""

# As in rollup_diff, a collective leaves a type or category that it shares with other work.
_OF_KIND = """$3 = CASE
    WHEN collective IS NOT NULL AND {0} IN (
        SELECT {0} FROM _diff_items($1, $2) GROUP BY 1 HAVING count(DISTINCT [collective]) > 1
    ) THEN {0} || ' (' || collective || ')'
    ELSE {0}
END"""
_IS_BEHIND = {
    "op": "item_id IN (SELECT unnest(flatten(item_ids)) FROM _diff_rows($1, $2) WHERE name = $3)",
    "scope": "starts_with(coalesce(nullif(concat_ws('/', nullif(layer, '(top level)'), "
    "collective), ''), layer) || '/', $3 || '/')",
    "class": "own_class = $3",
    "phase": "phase = $3",
    "type": _OF_KIND.format("op_type"),
    "category": _OF_KIND.format("category"),
}

PART_COLUMNS = {"op": "layer_key", "scope": "layer", "category": "category"}
PART_ALIASES = {"op": "op_key, op_name, xprof_name", "scope": "scope", "category": "category"}
"""The names under which other commands and pages print each."""
_NAMES_OF_OP = (
    "SELECT unnest([layer_key, op_key, op_name]) FROM _device_ops "
    "WHERE run_id IN (?, ?) AND layer_key = ?"
)
_PART_NAMES = {
    "op": "layer_key",
    "category": "category",
    "scope": enclosing_paths("layer"),
}


def headline(base_id: str, run_id: str, *, busy_only: bool) -> Query:
    columns = _BUSY_HEADLINE if busy_only else "*"
    return Query(f"SELECT {columns} FROM run_diff(?, ?)", [base_id, run_id])


def diff_rows(
    base_id: str, run_id: str, by: str, name: str = "", *, busy_only: bool = False, only: str = ""
) -> Query:
    """The rows whose names hold `name`, the largest change first. `only` keeps those of one op,
    layer or category, named as a history names it."""
    if by not in GROUPINGS:
        raise OpledgerError(f"A diff cannot be grouped by {by!r}. Choose {', '.join(GROUPINGS)}.")
    source = f"{by}_diff(?, ?)" if by in ("op", "program") else f"rollup_diff(?, ?, '{by}')"
    where = Conditions()
    where.add_contains("name", name)
    if only and by == "op":
        where.add(f"name IN ({_NAMES_OF_OP})", base_id, run_id, only)
    elif only:
        where.add("starts_with(name || '/', ? || '/')" if by == "scope" else "name = ?", only)
    if busy_only:
        where.add("(matched_by IS DISTINCT FROM 'idle' OR name = '(between steps)')")
    return Query(
        f"SELECT *\nFROM {source}\nWHERE {where}\nORDER BY abs(delta_us) DESC, new_us DESC, name",
        [base_id, run_id, *where.parameters],
    )


def ops_behind(base_id: str, run_id: str, by: str, name: str) -> Query:
    """The ops whose times make up the rows of this name, under their names in either run."""
    return Query(
        f"""\
SELECT
    op_name, sum(base_us) AS base_us, sum(new_us) AS new_us,
    coalesce(sum(new_us), 0) - coalesce(sum(base_us), 0) AS delta_us, min(layer_key) AS layer_key
FROM _diff_items($1, $2)
WHERE is_op AND {_IS_BEHIND[by]}
GROUP BY op_name
ORDER BY abs(delta_us) DESC, op_name""",
        [base_id, run_id, name],
    )


def idle_rows(base_id: str, run_id: str) -> Query:
    return Query("FROM idle_diff(?, ?) ORDER BY abs(delta_us) DESC, cause, name", [base_id, run_id])


def parts(
    kind: str,
    text: str,
    top: int,
    model: str,
    device_kind: str | None,
    labels: Mapping[str, object],
) -> Query:
    """A model's ops, scopes or categories with `text` in one of their names, by time taken."""
    runs, named = Conditions(), Conditions()
    names = f"{PART_COLUMNS[kind]}, {PART_ALIASES[kind]}"
    named.add_contains(f"concat_ws(' ', {names})", text)
    runs.add_run_filters(model, device_kind, labels)
    column = PART_COLUMNS[kind]
    return Query(
        f"""\
SELECT name
FROM (
    SELECT {_PART_NAMES[kind]} AS name, wall_ps
    FROM (
        SELECT {column}, sum(wall_ps) AS wall_ps
        FROM _device_ops
        WHERE run_id IN (SELECT run_id FROM runs WHERE {runs}) AND {named}
        GROUP BY {column}
    )
)
GROUP BY name
ORDER BY
    contains(lower(name), lower(?)) DESC, ends_with(?, string_split(name, '/')[-1]) DESC,
    sum(wall_ps) DESC, name
LIMIT {top:d}""",
        [*runs.parameters, *named.parameters, text, text],
    )


def class_ratios(base_id: str, run_id: str) -> Query:
    """The classes that matter and differ, each with its new time over its base time."""
    return Query(
        """\
SELECT own_class AS op_class, sum(base_us) AS base_us, sum(new_us) AS new_us,
    sum(new_us) / nullif(sum(base_us), 0) AS time_ratio
FROM _diff_items(?, ?)
WHERE is_op AND own_class NOT IN ('other', '(unknown)')
GROUP BY own_class
QUALIFY time_ratio > 0 AND time_ratio NOT BETWEEN 1 / 1.05 AND 1.05
    AND sum(time_us) >= 0.01 * sum(sum(time_us)) OVER ()
ORDER BY abs(sum(new_us) - sum(base_us)) DESC, op_class""",
        [base_id, run_id],
    )
