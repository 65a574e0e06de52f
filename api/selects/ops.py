"""The queries behind the API's, the CLI's and the app's tables of one run."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...sql.errors import OpledgerError
from ...sql.queries import Query


@dataclass(frozen=True)
class Grouping:
    view: str
    name_column: str
    type_column: str | None
    order: str
    has_sides: bool = True


GROUPINGS = {
    "op": Grouping("framework_op_stats", "op_name", "op_type", "rank"),
    "type": Grouping("op_type_stats", "op_type", "op_type", "side, self_time_us DESC, op_type"),
    "scope": Grouping("scope_stats", "scope", None, "side, subtree_self_time_us DESC, scope"),
    "category": Grouping("category_stats", "category", None, "side, self_time_us DESC, category"),
    "hlo": Grouping("hlo_op_stats", "hlo_op || ' ' || op_name", "op_type", "rank", False),
    "kernel": Grouping("kernel_stats", "kernel_name || ' ' || op_name", None, "rank", False),
}


class Conditions:
    """A WHERE clause. Users' text goes in as parameters only."""

    def __init__(self) -> None:
        self._clauses: list[str] = []
        self.parameters: list[object] = []

    def add(self, clause: str, *parameters: object) -> None:
        """Adds a clause, unless one of its parameters is None."""
        if None not in parameters:
            self._clauses.append(clause)
            self.parameters += parameters

    def add_contains(self, column: str, text: str | None) -> None:
        self.add(f"contains(lower({column}), lower(?))", text or None)

    def add_run_filters(
        self, model: str | None, device_kind: str | None, labels: Mapping[str, object] | None
    ) -> None:
        self.add("model = ?", model)
        self.add_contains("device_kind", device_kind)
        for key, value in (labels or {}).items():
            self.add("labels[?] = ?", key, str(value))

    def __str__(self) -> str:
        return "\n  AND ".join(self._clauses) or "true"


def runs(
    model: str | None = None,
    device_kind: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Query:
    where = Conditions()
    where.add_run_filters(model, device_kind, labels)
    return runs_where(where)


def runs_where(where: Conditions, first_by: str | None = None) -> Query:
    order = ", ".join(filter(None, (first_by, "started_at DESC, ingested_at DESC, run_id")))
    return Query(f"SELECT *\nFROM runs\nWHERE {where}\nORDER BY {order}", where.parameters)


def prunable(
    run_ids: list[str], older_than_days: float | None, keep: int | None, model: str | None
) -> Query:
    """The runs with events that meet every condition given. With none, those over 30 days old."""
    for what, number in (("age", older_than_days), ("number of runs to keep", keep)):
        if number is not None and not number >= 0:
            raise OpledgerError(f"The {what} cannot be {number}. Nothing was pruned.")
    if not run_ids and older_than_days is None and keep is None:
        older_than_days = 30
    where = Conditions()
    where.add("list_contains(?, run_id)", run_ids or None)
    where.add("model = ?", model)
    where.add("newness > ?", keep)
    where.add("epoch(started_at) < epoch(now()) - 86400 * ?", older_than_days)
    return Query(
        "SELECT run_id, name, model, started_at, event_count FROM (\n"
        "    SELECT *, row_number() OVER (\n"
        "        PARTITION BY model ORDER BY started_at DESC, ingested_at DESC\n"
        "    ) AS newness FROM runs\n"
        f") WHERE event_count > 0 AND NOT is_pruned AND {where} ORDER BY started_at",
        where.parameters,
    )


def of_run(view: str, run_id: str, order: str = "ALL") -> Query:
    return Query(
        f"SELECT * EXCLUDE (run_id)\nFROM {view}\nWHERE run_id = ?\nORDER BY {order}", [run_id]
    )


def ops(
    run_id: str,
    by: str = "op",
    *,
    idle: bool = True,
    side: str | None = None,
    op_type: str | None = None,
    name: str | None = None,
    top: int | None = None,
) -> Query:
    if by not in GROUPINGS:
        raise OpledgerError(f"Ops cannot be grouped by {by!r}. Choose {', '.join(GROUPINGS)}.")
    grouping = GROUPINGS[by]
    if op_type and grouping.type_column is None:
        raise OpledgerError(f"Rows by {by} have no op type to filter on. Filter on the name.")
    if top is not None and top < 0:
        raise OpledgerError(f"The number of top rows cannot be negative: {top}.")
    where = Conditions()
    where.add("run_id = ?", run_id)
    where.add_contains("side" if grouping.has_sides else "'device'", side)
    where.add_contains(grouping.type_column or "", op_type)
    where.add_contains(grouping.name_column, name)
    view, columns = grouping.view, "*"
    if not idle and by == "op":
        view = "framework_op_stats_no_idle"
    elif not idle and grouping.has_sides:
        columns = "* REPLACE (self_pct_no_idle AS self_pct)"
        where.add("NOT is_idle")
    limit = "" if top is None else f"\nLIMIT {top:d}"
    return Query(
        f"SELECT {columns}\nFROM {view}\nWHERE {where}\nORDER BY {grouping.order}{limit}",
        where.parameters,
    )
