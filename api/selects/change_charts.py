"""The queries behind the app's comparisons and histories."""

from ...sql.queries import Query
from .ops import Conditions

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


def waterfall(diff_rows: Query, top: int) -> Query:
    """The `top` largest changes, then one bar for the rest. Each starts where the last ended."""
    return Query(_WATERFALL.format(rows=diff_rows.text, top=int(top)), diff_rows.parameters)


def named_like(diff_rows: Query, text: str) -> Query:
    """Narrows a diff's rows, and keeps their order."""
    if not text:
        return diff_rows
    select, order = diff_rows.text.rsplit("\nORDER BY", 1)
    return Query(
        f"{select}\nWHERE contains(lower(name), lower(?))\nORDER BY{order}",
        [*diff_rows.parameters, text],
    )


def parts(kind: str, runs: Conditions, text: str, top: int) -> Query:
    """Some runs' ops, scopes or categories whose names hold `text`, by time taken."""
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
