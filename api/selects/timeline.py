"""What can be seen of a stretch of a run's timeline.

A stretch is cut into slots of a few pixels. What lasts a slot or longer is a row of its own, and
the rest is added up by slot. So the rows are few, however many events there are.
"""

from typing import NamedTuple

from ...sql.engine.queries import Query
from ...sql.engine.tables import run_key

SLOTS = 400


class Marked(NamedTuple):
    """What stands out: these parts of a step, and this op."""

    parts: tuple[str, ...] = ()
    op_name: str | None = None


def devices(run_id: str, step: int | None) -> Query:
    """Each device, with the ends of its recording and of the step, on its own clock. Adding
    `offset_ns` puts a time on the clock of the run's first host."""
    return Query(
        """\
WITH recorded AS (
    SELECT lane_id AS device_id, min(start_ns) AS first_ns, max(start_ns + duration_ns) AS last_ns
    FROM _spans
    WHERE run_key = $3
    GROUP BY lane_id
),
clocks AS (
    SELECT name AS host, coalesce(epoch_ns - min(epoch_ns) OVER (), 0) AS host_offset_ns
    FROM _hosts
    WHERE run_id = $1
)
SELECT
    device_id, host, device, first_ns, last_ns, host_offset_ns,
    host_offset_ns + clock_offset_ps // 1000 AS offset_ns,
    s.start_ps // 1000 AS step_start_ns, (s.start_ps + s.duration_ps) // 1000 AS step_end_ns
FROM (FROM _devices WHERE run_id = $1) AS d
JOIN recorded USING (device_id)
JOIN clocks USING (host)
LEFT JOIN (FROM _steps WHERE run_id = $1 AND step = $2) AS s USING (device_id)
ORDER BY d.rank, length(host), host, length(device), device""",
        [run_id, step, run_key(run_id)],
    )


def device_boxes(run_id: str, starts_ns: dict[int, int], length_ns: int, marked: Marked) -> Query:
    """Ops and gaps, with times from the stretch's start. `starts_ns` has that on each device's
    clock. `time_ns` leaves out the ops inside an op, and `slot` is NULL for a row of its own."""
    return Query(
        f"""\
WITH stretches AS (SELECT unnest($3) AS device_id, unnest($4::BIGINT[]) AS from_ns),
ops AS (
    SELECT op_id, coalesce(op_class, 'unclassified') AS part, coalesce(display_name, op_name) AS name
    FROM _ops
    WHERE run_id = $1 AND side = 'device'
),
pieces AS NOT MATERIALIZED (
    SELECT lane_id AS device_id, op_id, NULL AS cause, NULL AS name, start_ns, duration_ns, children_ns
    FROM _spans
    WHERE run_key = $2
    UNION ALL
    SELECT device_id, NULL, cause, name, start_ns, duration_ns, 0 FROM _gaps WHERE run_key = $2
),
seen AS (
    SELECT
        device_id, op_id, cause, name,
        greatest(start_ns - from_ns, 0) AS begin_ns,
        least(start_ns + duration_ns - from_ns, $5) AS end_ns,
        (end_ns - begin_ns) * (1 - children_ns / duration_ns) AS time_ns,
        if((end_ns - begin_ns) * {SLOTS} < $5, begin_ns * {SLOTS} // $5, NULL) AS slot
    FROM pieces JOIN stretches USING (device_id)
    WHERE start_ns < from_ns + $5 AND start_ns + duration_ns > from_ns
),
named AS (
    SELECT
        s.* REPLACE (coalesce(o.name, s.name) AS name),
        coalesce(o.part, 'idle: ' || cause, 'not recorded') AS kind,
        list_contains($6, kind) OR coalesce(o.name = $7, false) AS is_marked,
        op_id IS NOT NULL AS is_op
    FROM seen AS s
    LEFT JOIN ops AS o USING (op_id)
)
SELECT
    device_id, slot, kind, is_marked, is_op,
    min(begin_ns) AS from_ns, max(end_ns) AS to_ns, sum(time_ns) AS time_ns, count(*) AS pieces,
    if(count(*) = 1, min(name), NULL) AS name
FROM named
GROUP BY device_id, slot, kind, is_marked, is_op, if(slot IS NULL, (begin_ns, end_ns, op_id), NULL)
ORDER BY device_id, from_ns, to_ns DESC, kind, name""",
        [
            *(run_id, run_key(run_id), list(starts_ns), list(starts_ns.values()), length_ns),
            *(list(marked.parts), marked.op_name),
        ],
    )


def host_boxes(run_id: str, host: str, start_ns: int, length_ns: int) -> Query:
    """A host's annotations, operators and calls, each after those that it runs inside."""
    return Query(
        f"""\
WITH seen AS (
    SELECT
        lane_id, op_id,
        greatest(start_ns - $4, 0) AS begin_ns,
        least(start_ns + duration_ns - $4, $5) AS end_ns,
        duration_ns,
        if((end_ns - begin_ns) * {SLOTS} < $5, begin_ns * {SLOTS} // $5, NULL) AS slot
    FROM _spans
    WHERE run_key = $2 AND start_ns < $4::BIGINT + $5 AND start_ns + duration_ns > $4
        AND lane_id IN (SELECT lane_id FROM _threads WHERE run_id = $1 AND host = $3)
),
boxes AS (
    SELECT
        lane_id, slot, min(begin_ns) AS from_ns, max(end_ns) AS to_ns, count(*) AS pieces,
        max(duration_ns) AS duration_ns, max((duration_ns, op_id))[2] AS op_id
    FROM seen
    GROUP BY lane_id, slot, if(slot IS NULL, (begin_ns, end_ns, duration_ns, op_id), NULL)
)
SELECT
    lane_id, t.name AS thread, slot, from_ns, to_ns, duration_ns, pieces, o.activity,
    if(o.activity IN ('operator', 'function'), o.op_type, o.op_name) AS name
FROM boxes
JOIN (FROM _threads WHERE run_id = $1) AS t USING (lane_id)
JOIN (FROM _ops WHERE run_id = $1) AS o USING (op_id)
ORDER BY lane_id, from_ns, to_ns DESC, duration_ns DESC, o.op_name""",
        [run_id, run_key(run_id), host, start_ns, length_ns],
    )
