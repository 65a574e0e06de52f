"""What changed between two runs, and what can be followed over many."""

from collections.abc import Mapping

from ...sql.errors import OpledgerError
from ...sql.queries import Query
from .conditions import Conditions

GROUPINGS = ("op", "scope", "type", "category")

_WATERFALL = """\
WITH ranked AS (
    SELECT name, delta_us, row_number() OVER (ORDER BY abs(delta_us) DESC, name) AS rank
    FROM ({rows})
    WHERE abs(delta_us) > 1e-7
),
bars AS (
    SELECT least(rank, {top} + 1) AS position, count(*) AS row_count, min(name) AS name,
        sum(delta_us) AS delta_us
    FROM ranked
    GROUP BY position
)
SELECT position, row_count, name, delta_us,
    sum(delta_us) OVER (ORDER BY position) - delta_us AS from_us,
    sum(delta_us) OVER (ORDER BY position) AS to_us
FROM bars
ORDER BY position"""

_PART_NAMES = {
    "op": "op_key",
    "category": "category",
    "scope": "unnest([array_to_string(string_split(scope, '/')[:n], '/') "
    "FOR n IN generate_series(1, len(string_split(scope, '/')))])",
}


def diff_rows(base_id: str, run_id: str, by: str, name: str = "") -> Query:
    """The rows whose names hold `name`, the largest change first."""
    if by not in GROUPINGS:
        raise OpledgerError(f"A diff cannot be grouped by {by!r}. Choose {', '.join(GROUPINGS)}.")
    source = "op_diff(?, ?)" if by == "op" else f"rollup_diff(?, ?, '{by}')"
    where = "WHERE contains(lower(name), lower(?))\n" if name else ""
    return Query(
        f"SELECT *\nFROM {source}\n{where}ORDER BY abs(delta_us) DESC, new_us DESC, name",
        [base_id, run_id, name] if name else [base_id, run_id],
    )


def waterfall(rows: Query, top: int) -> Query:
    """The `top` largest changes, then one bar for the rest. Each starts where the last ended."""
    return Query(_WATERFALL.format(rows=rows.text, top=int(top)), rows.parameters)


def parts(
    kind: str,
    text: str,
    top: int,
    model: str,
    device_kind: str | None,
    labels: Mapping[str, object],
) -> Query:
    """A model's ops, scopes or categories whose names hold `text`, by time taken."""
    runs = Conditions()
    runs.add_run_filters(model, device_kind, labels)
    column = "op_key" if kind == "op" else kind
    return Query(
        f"""\
SELECT name
FROM (
    SELECT {_PART_NAMES[kind]} AS name, wall_ps
    FROM (
        SELECT {column}, sum(wall_ps) AS wall_ps
        FROM _op_step_times
        WHERE run_id IN (SELECT run_id FROM runs WHERE {runs})
        GROUP BY {column}
    )
)
WHERE contains(lower(name), lower(?))
GROUP BY name
ORDER BY sum(wall_ps) DESC, name
LIMIT {top:d}""",
        [*runs.parameters, text],
    )
