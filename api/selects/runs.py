"""Lists of runs."""

from collections.abc import Mapping
from datetime import date

from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query
from .conditions import Conditions

# Labels as they are shown. DuckDB's own text for a map puts some values in quotes.
_SEARCHED = (
    "concat_ws(' ', name, run_id, model, device_kind, git_commit, "
    "array_to_string([e.key || '=' || e.value FOR e IN map_entries(labels)], ' '))"
)


def listed(
    model: str | None = None,
    device_kind: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Query:
    where = Conditions()
    where.add_run_filters(model, device_kind, labels)
    return _newest_first(where)


def searched(
    *,
    text: str | None,
    model: str | None,
    device_kind: str | None,
    labels: Mapping[str, object],
    since: date | None,
    until: date | None,
) -> Query:
    """The runs that hold every word of `text`, and pass the filters."""
    where = Conditions()
    for word in (text or "").split():
        where.add_contains(_SEARCHED, word)
    where.add_run_filters(model, None, labels)
    where.add("device_kind = ?", device_kind)
    where.add("started_at::DATE >= ?::DATE", since and since.isoformat())
    where.add("started_at::DATE <= ?::DATE", until and until.isoformat())
    return _newest_first(where)


def _newest_first(where: Conditions) -> Query:
    order = "started_at DESC, ingested_at DESC, run_id"
    return Query(f"SELECT *\nFROM runs\nWHERE {where}\nORDER BY {order}", where.parameters)


def with_status(statuses: Mapping[str, str]) -> Query:
    """The runs with these ids, oldest first, each with what an ingest did to it."""
    return Query(
        "SELECT runs.*, status FROM runs "
        "JOIN (SELECT unnest(?) AS run_id, unnest(?) AS status) USING (run_id) "
        "ORDER BY started_at, name",
        [list(statuses), list(statuses.values())],
    )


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


def given_device(run_id: str) -> Query:
    """What users have said of a run's device."""
    return Query(
        "SELECT given_device_kind, given_tflops, given_bandwidth_gbs FROM _runs WHERE run_id = ?",
        [run_id],
    )


def peaks() -> Query:
    """One row per kind of device and set of peaks, also for a kind that has no run yet."""
    return Query("""\
SELECT device_kind, count(*) AS runs, peak_tflops, tflops_source, peak_bandwidth_gbs, bandwidth_source
FROM run_peaks
WHERE device_kind IS NOT NULL
GROUP BY ALL
UNION ALL
SELECT device_kind, 0, tflops, if(tflops > 0, 'user', NULL), bandwidth_gbs,
    if(bandwidth_gbs > 0, 'user', NULL)
FROM _given_peaks
WHERE lower(device_kind) NOT IN (SELECT lower(device_kind) FROM run_peaks WHERE device_kind NOT NULL)
ORDER BY ALL""")
