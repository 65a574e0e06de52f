"""What a GPU's profiler recorded, whichever file it came from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ....sql.engine.errors import CaptureError
from ..event_columns import MAX_TIME_PS

# Categories of events. The first four run on a device.
KERNEL, COPY, FILL, GRAPH, CALL, RANGE, OVERHEAD = range(7)
NONE = -1
"""In place of a link or a number."""

_ROWS_AT_ONCE = 50_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MAX_TIME_NS = MAX_TIME_PS // 1000


class Kind(NamedTuple):
    """What events share."""

    pid: int
    category: int
    name: str
    lane: int
    """A thread's id, or a stream's."""
    device: int = NONE
    grid: str = ""
    block: str = ""
    registers: int | None = None
    static_shared: int = 0
    dynamic_shared: int = 0
    graph: int = 0
    """The graph that it ran in."""
    domain: str = ""
    """The library that wrote a range."""
    shapes: str = ""
    """Of an operator's inputs, as JSON."""
    is_numbered: bool = False
    """Whether autograd gave the operator a sequence number."""
    payload: tuple[int, ...] = ()
    """Of a thunk's range: the ids of the texts that describe it."""
    ranges: tuple[str, ...] = ()
    """Those around its launch, outermost first, if the file says so itself."""


@dataclass(frozen=True)
class Gpu:
    name: str | None = None
    major: int | None = None
    minor: int | None = None
    cores: int | None = None
    memory_bytes: int | None = None
    bytes_per_s: int | None = None
    clock_hz: int | None = None


class Events(NamedTuple):
    """Columns of int64."""

    kind: Any
    start: Any
    end: Any
    link: Any
    """Equal, within a process, for a call and what it launched."""
    number: Any
    """A copy's bytes, or an operator's sequence number."""

    def where(self, chosen: Any) -> "Events":
        return Events(*(column[chosen] for column in self))


class Process(NamedTuple):
    pid: int
    events: Events
    """In picoseconds."""


def distinct(columns: Any) -> tuple[list[list[int]], Any]:
    """The different rows that columns of int64 make up, and which of them each row is."""
    mixed = np.zeros(columns.shape[1], np.uint64)
    for column in columns.view(np.uint64):
        mixed = (mixed ^ column) * _MIXER
        mixed ^= mixed >> np.uint64(29)
    _, firsts, places = np.unique(mixed, return_index=True, return_inverse=True)
    return columns[:, firsts].T.tolist(), places


# Given a program's title and its thunks: an HloProto, or pieces of HLO text.
HloSource = Callable[[str, Sequence[Kind]], bytes | tuple[str, ...]]


@dataclass
class Timeline:
    """Times are nanoseconds until it is split into processes."""

    profiler: str
    vendor: str
    host: str | None = None
    epoch_ns: int | None = None
    """Of its time 0."""
    gpus: dict[int, Gpu] = field(default_factory=dict)
    thread_names: dict[tuple[int, int], str] = field(default_factory=dict)
    lost_events: dict[int, int] = field(default_factory=dict)
    """By process."""
    hlo: HloSource = lambda *_: ()
    kinds: list[Kind] = field(default_factory=list)
    bad_times: int = 0
    _numbers: dict[Kind, int] = field(default_factory=dict)
    _parts: list[Events] = field(default_factory=list)

    def add(self, rows: Iterable[Sequence[Any]], describe: Callable[..., Kind | None]) -> None:
        """A row is a start, an end, a link and a number, and then the arguments of `describe`.
        That is called once for equal ones, and gives None for events to leave out."""
        numbers: dict[Any, int] = {}
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            keys = [row[4:] for row in batch]
            for key in dict.fromkeys(keys):
                if key not in numbers:
                    numbers[key] = self.number_of(describe(*key))
            columns = np.array([row[:4] for row in batch], np.int64).T
            self.add_events(Events(np.array([numbers[key] for key in keys]), *columns))

    def add_numbers(self, batches: Iterable[Any], describe: Callable[..., Kind | None]) -> None:
        """The same, for arrays of whole numbers that have the columns as their rows."""
        describe = cache(describe)
        for batch in batches:
            keys, places = distinct(batch[4:])
            numbers = [self.number_of(describe(*key)) for key in keys]
            self.add_events(Events(np.array(numbers)[places], *batch[:4]))

    def add_events(self, events: Events) -> None:
        self._parts.append(events.where(events.kind != NONE))

    def number_of(self, kind: Kind | None) -> int:
        if kind is None:
            return NONE
        if (number := self._numbers.setdefault(kind, len(self.kinds))) == len(self.kinds):
            self.kinds.append(kind)
        return number

    def last_end(self) -> int:
        return max((int(part.end.max()) for part in self._parts if len(part.end)), default=0)

    def categories(self) -> Any:
        """Of each kind."""
        return np.array([kind.category for kind in self.kinds], np.int8)

    def processes(self) -> Iterator[Process]:
        """Those that used a GPU, or all if none did. Launchers and data loaders are traced too."""
        if not self.kinds:
            raise CaptureError(
                "holds no kernel, call or range. Capture again with the GPU traced, and let the "
                "program end by itself"
            )
        events = self._in_picoseconds(Events(*map(np.concatenate, zip(*self._parts, strict=True))))
        self._parts.clear()
        roles = defaultdict(set)
        for kind in self.kinds:
            roles[kind.pid].add(kind.category)
        first_role = max(GRAPH, min(map(min, roles.values())))
        pids = np.array([kind.pid for kind in self.kinds])[events.kind]
        for pid in sorted(pid for pid, own in roles.items() if min(own) <= first_role):
            yield Process(pid, events if len(roles) == 1 else events.where(pids == pid))

    def _in_picoseconds(self, events: Events) -> Events:
        """Times since 1970 or since a boot would not fit. A lost time is 0, and stays so."""
        is_timed = events.start != 0
        times = events.start[is_timed]
        middle = int(np.median(times[:: 1 + len(times) // 1000])) if len(times) else 0
        is_good = is_timed & (np.abs(events.start - middle) < _MAX_TIME_NS // 2)
        origin = int(events.start[is_good].min()) - 1 if is_good.any() else 0
        if self.epoch_ns is not None:
            self.epoch_ns += origin
        start = np.where(is_good, events.start - origin, 0)
        length = events.end - events.start
        is_whole = is_good & (length >= 0) & (length < _MAX_TIME_NS // 2)
        self.bad_times = int((is_timed & ~is_whole).sum())
        return events._replace(start=start * 1000, end=(start + length * is_whole) * 1000)
