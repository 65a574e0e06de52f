"""A run's timeline as Chrome trace JSON, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import Any

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.tables import run_key
from ...sql.store.runs import Run

_SLICES_PER_PIECE = 100_000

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
_TORCH_PLANES = "SELECT name, stats FROM _planes WHERE run_id = ? AND stats['profiler'] IS NOT NULL"
# Each kind's JSON is made once, and left open for its events' own numbers.
_KINDS = """
CREATE TEMP TABLE kinds AS
WITH merged AS (
    SELECT
        kind_id, n.name, nullif(n.display_name, '') AS short, is_torch,
        map_concat(n.stats, k.stats) AS stats
    FROM _event_kinds AS k JOIN _event_names AS n USING (run_id, name_id)
    JOIN (SELECT plane_id, stats['profiler'] IS NOT NULL AS is_torch FROM _planes WHERE run_id = $1)
        USING (plane_id)
    WHERE run_id = $1
)
SELECT
    kind_id,
    if(is_torch, ',"cat":' || to_json(stats['cat']), NULL) AS category,
    if(is_torch, '"correlation":"', '"correlation_id":"') AS correlation,
    to_json(coalesce(short, name, ''))::VARCHAR AS name,
    nullif((to_json(args)::VARCHAR)[2:-2], '') AS args
FROM (
    SELECT *, if(short <> name, map_concat(MAP {'long_name': name}, stats), stats) AS args FROM merged
)
"""
# Perfetto counts in nanoseconds. Rounding both ends, and not the duration, keeps slices nested.
_SLICES = """
CREATE TEMP TABLE slices AS
WITH numbers AS (
    SELECT event_id, string_agg(arg, ',' ORDER BY arg) AS numbers
    FROM (
        SELECT event_id, to_json(n.name) || ':"' || coalesce(
            s.real_value::VARCHAR,
            if(n.is_unsigned, s.int_value::HUGEINT & 18446744073709551615, s.int_value)::VARCHAR
        ) || '"' AS arg
        FROM _event_stats AS s JOIN _stat_names AS n USING (stat_id)
        WHERE s.run_key = $key AND n.run_id = $id
    )
    GROUP BY event_id
)
SELECT
    line_id,
    kind_id,
    (start_ps + 500) // 1000 AS start_ns,
    (start_ps + greatest(duration_ps, 0) + 500) // 1000 AS end_ns,
    execution_id, correlation_id, producer_id, consumer_id, device_start_ps, device_duration_ps,
    numbers
FROM (FROM _events UNION ALL BY NAME FROM _plain_events)
LEFT JOIN numbers USING (event_id)
WHERE run_key = $key AND start_ps IS NOT NULL AND occurrences IS NULL
ORDER BY line_id, start_ns, end_ns DESC, start_ps, duration_ps DESC, event_id
"""
_TEXT = """
SELECT string_agg(text, ',' || chr(10) ORDER BY place)
FROM (
    SELECT place, concat(
        '{"ph":"X","pid":', pid, ',"tid":', tid,
        ',"ts":', (start_ns + offset_ns)::DECIMAL(22, 0) * 0.001,
        ',"dur":', (end_ns - start_ns)::DECIMAL(22, 0) * 0.001,
        ',"name":', k.name, k.category, ',"args":{',
        concat_ws(
            ',', k.args,
            '"run_id":"' || execution_id || '"',
            k.correlation || correlation_id || '"',
            '"_p":"' || producer_id || '"',
            '"_c":"' || consumer_id || '"',
            '"device_offset_ps":"' || device_start_ps || '"',
            '"device_duration_ps":"' || device_duration_ps || '"',
            numbers
        ),
        '}}'
    ) AS text
    FROM (SELECT rowid AS place, * FROM slices WHERE rowid BETWEEN ? AND ?)
    JOIN placed USING (place)
    JOIN kinds AS k USING (kind_id)
)
"""


def trace(connection: Connection, run: Run) -> Iterator[str]:
    """The file's text, in pieces. It leaves temporary tables in the connection."""
    import numpy as np

    threads = _Threads(connection.execute(_LINES, [run.run_id]).fetchall())
    connection.execute(_KINDS, [run.run_id])
    key = {"id": run.run_id, "key": run_key(run.run_id)}
    ((count,),) = connection.execute(_SLICES, key).fetchall()
    if not count:
        raise OpledgerError(
            f"{run.name} has no timeline for Perfetto: it is a report or a measurement, or its "
            "events were pruned. It can still be exported as a portable run."
        )
    for first in range(0, count, _SLICES_PER_PIECE):
        bounds = [first, min(first + _SLICES_PER_PIECE, count) - 1]
        times = connection.execute(
            "SELECT line_id, start_ns, end_ns FROM slices WHERE rowid BETWEEN ? AND ? ORDER BY rowid",
            bounds,
        ).fetchnumpy()
        tids = np.array(threads.place(*(column.tolist() for column in times.values())))
        pids, offsets = np.array(threads.processes)[tids - threads.first_tid].T.copy()
        places = np.arange(bounds[0], bounds[1] + 1)
        connection.register(
            "placed", {"place": places, "tid": tids, "pid": pids, "offset_ns": offsets}
        )
        ((text,),) = connection.execute(_TEXT, bounds).fetchall()
        yield ",\n" if first else _header(connection, run)
        yield "".join(f"{record},\n" for record in threads.take_names())
        yield text
    yield "\n]}\n"


def _header(connection: Connection, run: Run) -> str:
    """The start of the JSON. A PyTorch run gets PyTorch's header, so that readers recognise it."""
    header: dict[str, object] = {"displayTimeUnit": "ns"}
    if planes := connection.execute(_TORCH_PLANES, [run.run_id]).fetchall():
        gpus = {name.rpartition(":")[2]: stats for name, stats in planes if "GPU" in name}
        listed = [stats | {"id": number} for number, stats in gpus.items()]
        has_unused_gpu = not gpus and planes[0][1].get("gpus") != "0"
        unused: list[object] = [{}] if has_unused_gpu else []
        header |= {"schemaVersion": 1, "deviceProperties": listed or unused}
    return json.dumps(header, separators=(",", ":"))[:-1] + ',"traceEvents":[\n'


class _Threads:
    """Gives each slice the first thread of its line in which it nests."""

    def __init__(self, lines: list[tuple[Any, ...]]) -> None:
        self._lines = {row[0]: row[1:] for row in lines}
        # Perfetto takes a thread whose id equals a process's for that process's main thread.
        self.first_tid = max((row[1] for row in lines), default=0) + 1
        self.processes: list[tuple[int, int]] = []
        """For each thread, its pid and its host's offset in nanoseconds."""
        self._names: list[str] = []
        self._named_pids: set[int] = set()
        self._line_id = -1
        self._lanes: list[tuple[int, list[int]]] = []
        """Each of the line's threads, with the ends of its open slices."""

    def place(self, line_ids: list[int], starts: list[int], ends: list[int]) -> list[int]:
        tids = []
        for line_id, start, end in zip(line_ids, starts, ends, strict=True):
            if line_id != self._line_id:
                self._line_id, self._lanes = line_id, []
            for tid, open_ends in self._lanes:  # noqa: B007
                while open_ends and open_ends[-1] <= start:
                    open_ends.pop()
                if not open_ends or end <= open_ends[-1]:
                    open_ends.append(end)
                    break
            else:
                tid = self._add_thread()
                self._lanes.append((tid, [end]))
            tids.append(tid)
        return tids

    def take_names(self) -> list[str]:
        """The records that name the processes and threads that are new since the last call."""
        names, self._names = self._names, []
        return names

    def _add_thread(self) -> int:
        pid, process, thread, offset_ns = self._lines[self._line_id]
        tid = self.first_tid + len(self.processes)
        self.processes.append((pid, offset_ns))
        if pid not in self._named_pids:
            self._named_pids.add(pid)
            self._name("process_name", pid, 0, name=process)
        lane = f" (lane {len(self._lanes) + 1})" if self._lanes else ""
        self._name("thread_name", pid, tid, name=thread + lane)
        self._name("thread_sort_index", pid, tid, sort_index=tid)
        return tid

    def _name(self, kind: str, pid: int, tid: int, **args: object) -> None:
        self._names.append(
            json.dumps({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args})
        )
