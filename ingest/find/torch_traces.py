"""Sorts the PyTorch traces of one folder into runs. PyTorch writes every capture of every process
to the same folder, so only their content says which belong together."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ...sql.errors import CaptureError
from ..readers.chrome.opening import open_trace
from ..readers.files import CaptureFile, Role
from .captures import Capture
from .joining import Joining, rank_in

# Ranks begin a capture in the same step, so this has only to allow for their hosts' clocks.
_RANKS = Joining(within_s=600, any_folder=True)
_LATEST_S = 1e10


def apart(capture: Capture) -> list[Capture]:
    """Ranks that were captured together stay together. Any other trace is a run of its own."""
    if any(file.format.role != Role.TRACE for file in capture.files):
        return [capture]
    alone = list(_each_alone(capture))
    torch_paths = {each.files[0].path for each in alone}
    found = _RANKS.in_rounds(alone)
    if others := tuple(file for file in capture.files if file.path not in torch_paths):
        copies = tuple(f for f in capture.copies if all(f not in each.copies for each in alone))
        found.insert(0, replace(capture, files=others, copies=copies))
    return [replace(found[0], name=capture.name)] if len(found) == 1 else found


def _each_alone(capture: Capture) -> Iterator[Capture]:
    for file in capture.files:
        try:
            trace = open_trace(file)
            if not trace.is_from_torch:
                continue
            if len(capture.files) > 1 and not any(trace.header.values()):
                deque(trace.batches, 0)  # its keys come after its events
        except (CaptureError, OSError):  # which reading it will report
            continue
        clock = datetime(1970, 1, 1) + timedelta(seconds=trace.first_time_s % _LATEST_S)
        copies = tuple(copy for copy in capture.copies if copy.host == file.host)
        yield Capture(file.host, (_of_rank(file, trace.rank),), copies, (), capture.folder, clock)


def _of_rank(file: CaptureFile, stated: int | None) -> CaptureFile:
    rank = rank_in(file.name) if stated is None else stated
    return replace(file, process="one process" if rank is None else f"rank {rank}")
