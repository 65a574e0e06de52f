"""One figure of many runs, laid out by two of their properties."""

import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ..schema import suggestion
from ..selects.conditions import Conditions

PICKS = ("newest", "median")
CLASSES = (
    *("matmul", "convolution", "attention", "elementwise", "reduction", "data_movement"),
    *("communication", "transfer", "other"),
)
FIGURES = (
    *("step_time_us", "period_us", "busy_time_us", "items_per_second"),
    *("items_per_second_per_device", "achieved_tflops", "flops_utilization_pct"),
    *("flops_per_step", "peak_memory_bytes"),
)
VALUES = (*FIGURES, *(f"{name}_{unit}" for name in CLASSES for unit in ("us", "pct")))
NONE = "(none)"

_SHORT_NAMES = {
    "step_time": "step_time_us",
    "period": "period_us",
    "throughput": "items_per_second",
    "utilization": "flops_utilization_pct",
    "utilisation": "flops_utilization_pct",
    "peak_memory": "peak_memory_bytes",
}

# Of an even number, the median is the lower middle one, so that a cell is always a real run.
_CELLS = """\
WITH valued AS (
    SELECT *, {rows} AS row_key, {columns} AS column_key, {value} AS value
    FROM runs AS r
    WHERE {where}
)
SELECT
    row_key AS "row", column_key AS "column", value, name, run_id,
    count(value) OVER cell AS runs, step_basis,
    count(DISTINCT (model, device_kind, device_count, step_basis = 'step', labels['items_per_step']))
        FILTER (value IS NOT NULL) OVER cell > 1 AS is_mixed
FROM valued
WINDOW cell AS (PARTITION BY row_key, column_key)
QUALIFY row_number() OVER (
    cell ORDER BY value IS NULL, {order}started_at DESC, ingested_at DESC, run_id
) = {place}"""

_OF_CLASS = """(
        SELECT sum(if(c.op_class = '{name}', {column}, 0 * {column}))
        FROM class_stats AS c
        WHERE c.run_id = r.run_id AND c.op_class IS NOT NULL AND NOT c.is_estimate
    )"""


@dataclass(frozen=True)
class Layout:
    rows: str = "model"
    columns: str = "device_kind"
    value: str = "step_time_us"
    pick: str = "newest"


@dataclass(frozen=True)
class Matrix:
    rows: str
    value: str
    cells: Table
    """One row per cell, with its run and the number that it was picked from."""

    def grid(self) -> Table:
        """The keys of the rows, then a column for each of the other keys."""
        found = {(cell["row"], cell["column"]): cell["value"] for cell in self.cells.records()}
        down, across = (sorted({key[n] for key in found}, key=_natural) for n in (0, 1))
        first = self.rows
        while first in across:
            first += "_"
        rows = [(row, *(found.get((row, column)) for column in across)) for row in down]
        return Table([first, *across], rows)

    @property
    def warnings(self) -> list[str]:
        cells = [cell for cell in self.cells.records() if cell["value"] is not None]
        found = []
        if mixed := [f"{cell['row']} / {cell['column']}" for cell in cells if cell["is_mixed"]]:
            found.append(
                f"The runs behind {', '.join(mixed[:4])}{', ...' if len(mixed) > 4 else ''} "
                "differ in model, devices, step basis or items_per_step. Narrow them with a label."
            )
        if self.cells.rows and not cells:
            needs_label = self.value.startswith("items")
            advice = " Give runs the label items_per_step." if needs_label else ""
            found.append(f"None of these runs has {self.value}.{advice}")
        return found


def matrix(
    connection: Connection,
    layout: Layout,
    model: str | None = None,
    device_kind: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Matrix:
    rows, columns, value, pick = astuple(layout)
    if pick not in PICKS:
        raise OpledgerError(f"A cell holds the newest or the median run, not {pick!r}.")
    value = _SHORT_NAMES.get(value, value)
    where = Conditions()
    where.add_run_filters(model, device_kind, labels)
    known = keys(connection)
    down, across = _key(rows, known), _key(columns, known)
    text = _CELLS.format(
        rows=down.text,
        columns=across.text,
        value=_figure(value),
        where=where,
        order="value, " if pick == "median" else "",
        place="greatest((runs + 1) // 2, 1)" if pick == "median" else "1",
    )
    query = Query(text, [*down.parameters, *across.parameters, *where.parameters])
    return Matrix(rows, value, fetch(connection, query))


def keys(connection: Connection) -> list[str]:
    """The columns of `runs`, then each label as label.KEY."""
    labels = "SELECT DISTINCT 'label.' || unnest(map_keys(labels)) FROM _runs ORDER BY 1"
    columns = fetch(connection, Query("FROM runs LIMIT 0")).columns
    return [*columns, *(key for (key,) in fetch(connection, Query(labels)).rows)]


def _key(name: str, known: list[str]) -> Query:
    if name in known and not name.startswith("label."):
        return Query(f"coalesce(r.{name}::VARCHAR, '{NONE}')")
    label = name if name in known else f"label.{name}"
    if label not in known:
        plain = [key.removeprefix("label.") for key in known]
        raise OpledgerError(
            f"{name!r} is no column of runs, and no run has such a label.{suggestion(name, plain)}"
        )
    return Query(f"coalesce(nullif(r.labels[?], ''), '{NONE}')", [label.removeprefix("label.")])


def _figure(value: str) -> str:
    if value not in VALUES:
        raise OpledgerError(
            f"A matrix cannot show {value!r}. Choose {', '.join(FIGURES)}, or a class's time or "
            "share, such as matmul_us or matmul_pct."
        )
    if value in FIGURES:
        return f"r.{value}"
    name, _, unit = value.rpartition("_")
    column = "c.wall_time_per_step_us" if unit == "us" else "coalesce(c.step_pct, c.wall_pct)"
    return _OF_CLASS.format(name=name, column=column)


def _natural(key: str) -> tuple[Any, ...]:
    """Numbers by their size, also inside a name, so that a sweep reads in order."""
    if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", key):
        return (0, float(key), key)
    parts = re.split(r"([0-9]{1,18})", key.lower())
    return (1 + (key == NONE), [int(p) if n % 2 else p for n, p in enumerate(parts)], key)
