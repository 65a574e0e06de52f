"""A run's timeline as Chrome trace JSON, which Perfetto opens."""

import itertools
import json
from collections.abc import Iterator

from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.store.runs import Run
from ...sql.tables import run_key

_SLICES_PER_PIECE = 10_000

_LINES = """
SELECT
    l.line_id,
    l.plane_id + 1 AS pid,
    concat_ws(' ', h.name, p.name) AS process,
    coalesce(l.name, '') AS thread,
    coalesce(h.epoch_ns - min(h.epoch_ns) OVER (), 0) AS offset_ns
FROM _lines AS l
INNER JOIN _planes AS p USING (run_id, plane_id)
INNER JOIN _hosts AS h USING (run_id, host_id)
WHERE run_id = ?
"""
# Perfetto counts in nanoseconds. Rounding both ends, and not the duration, keeps slices nested.
_SLICES = """
SELECT
    placed.line_id,
    (e.start_ps + 500) // 1000 AS start_ns,
    (e.start_ps + greatest(e.duration_ps, 0) + 500) // 1000 AS end_ns,
    to_json(coalesce(e.display_name, e.name, '')),
    to_json(if(e.display_name <> e.name, map_concat(MAP {'long_name': e.name}, e.stats), e.stats))
FROM events AS e
INNER JOIN (
    SELECT event_id, line_id FROM _events WHERE run_key = $key
    UNION ALL
    SELECT event_id, line_id FROM _plain_events WHERE run_key = $key
) AS placed USING (event_id)
WHERE e.run_id = $id AND e.start_ps IS NOT NULL AND e.occurrences IS NULL
ORDER BY placed.line_id, start_ns, end_ns DESC, e.start_ps, e.duration_ps DESC, event_id
"""


def trace(connection: Connection, run: Run) -> Iterator[str]:
    """The file's text, in pieces."""
    events = _events(connection, run)
    first = next(events, None)
    if first is None:
        raise OpledgerError(
            f"{run.name} has no timeline for Perfetto: it is a report or a measurement, or its "
            "events were pruned. It can still be exported as a portable run."
        )
    yield f'{{"displayTimeUnit":"ns","traceEvents":[\n{first}'
    while piece := list(itertools.islice(events, _SLICES_PER_PIECE)):
        yield ",\n" + ",\n".join(piece)
    yield "\n]}\n"


def _events(connection: Connection, run: Run) -> Iterator[str]:
    lines = {row[0]: row[1:] for row in connection.execute(_LINES, [run.run_id]).fetchall()}
    result = connection.execute(_SLICES, {"id": run.run_id, "key": run_key(run.run_id)})
    rows = itertools.chain.from_iterable(iter(lambda: result.fetchmany(_SLICES_PER_PIECE), []))
    named = set()
    # Perfetto takes a thread whose id equals a process's for that process's main thread.
    next_tid = max((line[0] for line in lines.values()), default=0) + 1
    for line_id, slices in itertools.groupby(rows, key=lambda row: row[0]):
        pid, process, thread, offset_ns = lines[line_id]
        if pid not in named:
            named.add(pid)
            yield _metadata("process_name", pid, 0, name=process)
        lanes: list[list[int]] = []
        first_tid = next_tid
        for _, start, end, name, args in slices:
            lane = _place(lanes, start, end)
            tid = first_tid + lane
            if tid == next_tid:
                next_tid += 1
                title = f"{thread} (lane {lane + 1})" if lane else thread
                yield _metadata("thread_name", pid, tid, name=title)
                yield _metadata("thread_sort_index", pid, tid, sort_index=tid)
            yield (
                f'{{"ph":"X","pid":{pid},"tid":{tid},"ts":{(start + offset_ns) / 1000:.3f},'
                f'"dur":{(end - start) / 1000:.3f},"name":{name},"args":{args or "{}"}}}'
            )


def _place(lanes: list[list[int]], start: int, end: int) -> int:
    """The first lane in which a slice nests. Each lane lists the ends of its open slices."""
    for lane, ends in enumerate(lanes):
        while ends and ends[-1] <= start:
            ends.pop()
        if not ends or end <= ends[-1]:
            ends.append(end)
            return lane
    lanes.append([end])
    return len(lanes) - 1


def _metadata(kind: str, pid: int, tid: int, **args: object) -> str:
    return json.dumps({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args})
