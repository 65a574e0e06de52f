"""Outlines a Chrome trace. That takes a pass over all of it, so the result is cached."""

import hashlib
import inspect
import json
import marshal
import math
import sys
from collections import defaultdict
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ....sql.engine import user_cache
from ..files import CaptureFile
from ..outline import PYTORCH, XLA, Outline
from . import opening
from .columns import MAX_TIME_US
from .opening import HOST_CATEGORIES, as_record, as_whole, open_trace
from .slices import MALFORMED, not_an_event

_FIRST_SLICES, _SAMPLE_SIZE = 200, 16


def outline(file: CaptureFile) -> Outline:
    modules = __file__, opening.__file__, inspect.getfile(Outline)
    sources = (Path(each).read_text("utf-8") for each in modules)
    kept = user_cache.place_for("outline", file.packed_digest(), sys.version, *sources)
    if (text := user_cache.read(kept)) is None:
        text = json.dumps(asdict(_scan(file))).encode()
        user_cache.write(kept, text)
    fields = json.loads(text)
    return Outline(**fields | {"threads": tuple(fields["threads"])})


def sample_slices(file: CaptureFile) -> dict[int, int] | None:
    """The longest of the trace's first slices, as {duration: start} in picoseconds, to look for in
    an xplane. None if the trace is PyTorch's."""
    trace = open_trace(file)
    if trace.is_from_torch:
        return None
    records = map(as_record, chain.from_iterable(trace.batches))
    stated = ((record.get("dur"), record.get("ts")) for record in records)
    timed = (
        (round(duration * 1e6), round(start * 1e6))
        for duration, start in stated
        if isinstance(duration, int | float) and 0 < duration < MAX_TIME_US
        if isinstance(start, int | float) and math.isfinite(start * 1e6)
    )
    starts = dict(islice(timed, _FIRST_SLICES))
    # The profiler writes an instant as 1 ps.
    return {each: starts[each] for each in sorted(starts.keys() - {0, 1})[-_SAMPLE_SIZE:]}


def _scan(file: CaptureFile) -> Outline:
    trace = open_trace(file)
    whole, threads = hashlib.sha256(), defaultdict[object, Any](hashlib.sha256)
    first_us, last_us, count, processes = math.inf, -math.inf, 0, set()
    for batch in trace.batches:
        whole.update(_as_bytes(batch))
        slices, starts_us = defaultdict(list), []
        for number, record in enumerate(batch, count + 1):
            try:
                if record.get("ph") in ("X", "B"):
                    start_us, process = float(record["ts"]), record.get("pid")
                    slices[process, record.get("tid")].append(
                        (record.get("name"), start_us, float(record.get("dur") or 0))
                    )
                    if record.get("cat") in HOST_CATEGORIES:
                        processes.add(process)
                        starts_us.append(start_us)
            except MALFORMED as error:
                raise not_an_event(number) from error
        count += len(batch)
        for thread, found in slices.items():
            threads[thread].update(_as_bytes(found))
        starts_us = [each for each in starts_us if 0 < each < 1e18]  # a lost time is written as 0
        first_us, last_us = min([first_us, *starts_us]), max([last_us, *starts_us])
    whole.update(_as_bytes([trace.header]))

    is_timed = trace.is_from_torch and first_us <= last_us
    base_s = (as_whole(trace.header["baseTimeNanoseconds"]) or 0) / 1e9
    return Outline(
        PYTORCH if trace.is_from_torch else XLA,
        rank=trace.rank,
        world_size=trace.world_size,
        start_s=base_s + first_us / 1e6 if is_timed else None,
        length_s=(last_us - first_us) / 1e6 if is_timed else 0,
        records=whole.hexdigest(),
        threads=tuple(each.hexdigest()[:16] for each in threads.values()),
        is_merged=len(processes) > 1,
    )


def _as_bytes(items: list[Any]) -> bytes:
    """The items' bytes without the list's header, so that a digest does not depend on the
    batching."""
    return marshal.dumps(items, 2)[5:]
