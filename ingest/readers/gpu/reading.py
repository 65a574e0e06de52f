"""The `read` and `outline` functions that the GPU profilers' formats share."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from ....sql.engine.errors import CaptureError
from ...stage import Stage
from ..chrome.columns import EPOCH_US, warn_of_bad_times
from ..files import CaptureFile, Progress
from ..outline import Outline
from . import as_launches, as_xla
from .timeline import GRAPH, KERNEL, Timeline

Opener = Callable[[CaptureFile, Progress], AbstractContextManager[list[Timeline]]]

_COLLECTIVES = ("nccl", "rccl", "all-", "reduce-scatter", "collective-")


def read(opener: Opener, file: CaptureFile, stage: Stage, progress: Progress) -> None:
    with _checked(), opener(file, progress) as timelines:
        for timeline in timelines:
            _store(timeline, file, stage, is_alone=len(timelines) == 1)


def outline(opener: Opener, file: CaptureFile) -> Outline:
    with _checked(), opener(file, lambda _: None) as timelines:
        digest, length_ps, first = hashlib.sha256(), 0, timelines[0]
        for timeline in timelines:
            for process in timeline.processes():
                events = process.events
                on_device = events.where(timeline.categories()[events.kind] <= GRAPH)
                lengths = on_device.end - on_device.start
                digest.update(repr((process.pid, len(lengths), lengths.sum())).encode())
                length_ps = max(length_ps, int(events.end.max()))
        return Outline(
            first.profiler,
            "GPU",
            first.host,
            start_s=None if first.epoch_ns is None else first.epoch_ns / 1e9,
            length_s=length_ps / 1e12,
            records=digest.hexdigest(),
            communicates=any(
                kind.category == KERNEL and kind.name.removeprefix("void ").startswith(_COLLECTIVES)
                for kind in first.kinds
            ),
        )


@contextmanager
def _checked() -> Iterator[None]:
    """Reports a missing or mistyped value as damage, since SQLite and JSON enforce no types."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise CaptureError(
            f"is damaged: a record lacks a value, or has one of the wrong type ({error!r})"
        ) from error


def _store(timeline: Timeline, file: CaptureFile, stage: Stage, *, is_alone: bool) -> None:
    processes = list(timeline.processes())
    is_alone &= len(processes) == 1
    epoch_ns = timeline.epoch_ns if (timeline.epoch_ns or 0) // 1000 in EPOCH_US else None
    stage.add_properties({"profiler": timeline.profiler})
    warn_of_bad_times(stage, file.name, timeline.bad_times)
    for process in processes:
        name = timeline.host or file.host
        host_id = stage.add_host(
            name if is_alone else f"{name} pid {process.pid}",
            epoch_ns,
            file.rank if is_alone else None,
        )
        writer = as_xla if as_xla.applies(timeline, process) else as_launches
        writer.store(timeline, process, stage, host_id)
        if lost := timeline.lost_events.get(process.pid):
            stage.warn(
                "dropped_events",
                f"{file.name}: {timeline.profiler} says that it dropped {lost:,} event(s) of process "
                f"{process.pid}, so totals are too low.",
            )
