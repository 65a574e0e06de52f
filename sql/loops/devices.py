"""Reads each device's sequence from a stage, and gives its loop back to the models."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from .choosing import Loop, loop_of
from .sequence import Ints, Sequence, Vocabulary

_MAX_PERIOD_RATIO = 1.5

_WORK_ITEMS = """
SELECT device_id, symbol_id, work_id, work_ps, host_ps, start_ps, is_named,
    coalesce(kernels, 0) AS kernels
FROM steps.sequences ORDER BY device_id, place"""
_SYMBOLS = "SELECT symbol_id, name, is_forward, is_backward, is_program FROM steps.symbols"
_RANGES = """
SELECT host_id, name, is_update, is_named, list(start_ps)
FROM steps.ranges SEMI JOIN steps.sequences USING (host_id)
GROUP BY ALL
HAVING count(*) > 1 OR is_named OR is_update
ORDER BY sum(end_ps - start_ps) DESC, min(start_ps)"""


@dataclass
class _Ranges:
    """When a host's annotations began, by name."""

    named: dict[str, Ints] = field(default_factory=dict)
    updates: dict[str, Ints] = field(default_factory=dict)
    others: dict[str, Ints] = field(default_factory=dict)


def loops_as_json(stage: DuckDBPyConnection) -> str:
    """Each device's loop, as JSON. A run's busiest device sets the basis and name. A device whose
    iterations differ much from that one's, in period or in number, gets no steps."""
    symbols = {row[0]: row[1:] for row in stage.execute(_SYMBOLS).fetchall()}
    ranges: dict[int, _Ranges] = defaultdict(_Ranges)
    for host_id, name, is_update, is_named, starts_ps in stage.execute(_RANGES).fetchall():
        own = ranges[host_id]
        kind = own.named if is_named else own.updates if is_update else own.others
        kind[name] = np.array(starts_ps)
    owners = stage.execute("SELECT device_id, run_id, host_id FROM timing.devices").fetchall()
    columns: dict[str, Any] = stage.execute(_WORK_ITEMS).fetchnumpy()

    runs = defaultdict(list)
    for device_id, run_id, host_id in owners:
        rows = slice(*np.searchsorted(columns["device_id"], [device_id, device_id + 1]))
        items = {name: np.asarray(column[rows]) for name, column in columns.items()}
        if len(items["symbol_id"]):
            loop = _loop(items, symbols, ranges[host_id])
            starts_ps = items["start_ps"][loop.cuts] if loop else []
            period_ps = np.median(np.diff(starts_ps)) if len(starts_ps) > 1 else 0
            rank = items["is_named"].any(), items["work_ps"].sum(), -device_id
            runs[run_id].append((rank, device_id, loop, period_ps))

    found = []
    for devices in runs.values():
        *_, leader, usual_ps = max(devices)
        iterations = len(leader.cuts) if leader else 0
        found += [
            {"device_id": device_id, "basis": leader.basis, "name": leader.name}
            | {"cuts": loop.cuts.tolist()}
            for _, device_id, loop, period_ps in devices
            if leader
            and loop
            and usual_ps / _MAX_PERIOD_RATIO <= period_ps <= usual_ps * _MAX_PERIOD_RATIO
            if max(iterations, len(loop.cuts))
            <= 2 + _MAX_PERIOD_RATIO * min(iterations, len(loop.cuts))
        ]
    return json.dumps(found)


def _loop(items: dict[str, Any], symbols: dict[int, Any], ranges: _Ranges) -> Loop | None:
    ids, dense = np.unique(items["symbol_id"], return_inverse=True)
    names, is_forward, is_backward, is_program = zip(*(symbols[each] for each in ids), strict=True)
    variants = np.bincount(dense[np.unique(items["work_id"], return_index=True)[1]], None, len(ids))
    kernels = np.zeros(len(ids), np.int64)
    np.maximum.at(kernels, dense, items["kernels"])
    vocabulary = Vocabulary(
        list(names),
        np.array(is_forward),
        np.array(is_backward),
        variants > 1,
        kernels,
        is_program[0],
    )
    host_ps = np.maximum.accumulate(items["host_ps"])
    sequence = Sequence(vocabulary, dense, items["work_ps"].astype(float), host_ps)
    if len(named := np.flatnonzero(items["is_named"])):
        return Loop("execution", names[dense[named[0]]], named)
    for name, starts_ps in ranges.named.items():
        return Loop("repeat", name, sequence.places_at(starts_ps))
    return loop_of(sequence, ranges.updates, ranges.others)
