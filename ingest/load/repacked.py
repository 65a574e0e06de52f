"""Recognises runs of formats 1 and 2, which identified a gzipped trace only by its compressed
bytes. If that trace comes again unpacked or recompressed, it is matched by its events."""

from ...sql.engine.connections import Connection
from ...sql.store.runs import Run

_OLDER = "format = 'chrome' AND packed_digest IS NULL AND is_read"
_HOSTS = """
    SELECT
        run_id, event_count, count(epoch_ns) > 0 AS has_clock,
        list((name, coalesce(epoch_ns, 0)) ORDER BY name) AS hosts
    FROM {0}._hosts INNER JOIN {0}._summaries USING (run_id)
    GROUP BY ALL
"""
_TIMES = """
    SELECT sum(hash(n.name, e.start_ps, e.duration_ps))
    FROM (FROM {0}._events UNION ALL BY NAME FROM {0}._plain_events) AS e
    INNER JOIN {0}._event_kinds AS k USING (kind_id)
    INNER JOIN {0}._event_names AS n USING (run_id, name_id)
    WHERE run_id = ? AND {1}
"""


def older_runs(connection: Connection, staged_ids: list[str]) -> dict[str, Run]:
    """By staged id, the stored run that has the same hosts and events."""
    older = f"SELECT run_id FROM _files WHERE {_OLDER} AND name LIKE '%.gz'"
    if not staged_ids or not connection.execute(f"{older} LIMIT 1").fetchall():
        return {}
    alike = connection.execute(
        f"""
        SELECT new.run_id, r.run_id, r.name, r.run_key, r.is_pruned, old.has_clock
        FROM ({_HOSTS.format("memory")}) AS new
        INNER JOIN ({_HOSTS.format("warehouse")}) AS old USING (hosts, event_count)
        INNER JOIN _runs AS r ON r.run_id = old.run_id
        WHERE list_contains(?, new.run_id) AND r.run_id IN ({older})
        """,
        [staged_ids],
    ).fetchall()
    found: dict[str, Run] = {}
    for staged_id, run_id, name, key, is_pruned, has_clock in alike:
        ours = connection.execute(_TIMES.format("memory", "true"), [staged_id]).fetchall()
        theirs = connection.execute(_TIMES.format("warehouse", f"run_key = {key}"), [run_id])
        # With no events left, hosts that began in the same microsecond are proof enough.
        is_same = has_clock if is_pruned else theirs.fetchall() == ours
        if is_same and (run := Run(run_id, name, "updated")) not in found.values():
            found[staged_id] = run
    return found
