"""Reads an XSpace: one host's planes, lines, names, HLO and events."""

import hashlib
import mmap
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ....sql.engine.errors import CaptureError
from ...stage import Stage
from ..event_columns import MAX_TIME_PS
from ..files import CaptureFile, Progress
from ..outline import Outline
from . import decoding, hlo, outlining, programs
from .events import EventDecoder, Lines
from .names import Names
from .native import runner
from .stats import HLO_STATS, hlo_protos, stat_maps
from .wire import Bytes, Ints, Messages, WireError, decode_strings

_MAX_TIME_NS = MAX_TIME_PS // 1000
_REPLACEMENT_CHARACTER = "\ufffd".encode()


@dataclass(frozen=True)
class _Plane:
    name: str
    message: Messages
    stat_names: dict[int, str]
    stats: dict[str, str]
    line_spans: Ints
    lines: Messages

    def entries(self) -> Messages:
        """Of its event metadata."""
        return Messages.scan(self.message.data, self.message.repeated(4)[1])


def read(file: CaptureFile, stage: Stage, progress: Progress) -> None:
    mapped = _mapped(file)

    def on_batch(position: int) -> None:
        if hasattr(mmap, "MADV_DONTNEED"):
            mapped.madvise(mmap.MADV_DONTNEED)  # pages already read should not count as our memory
        progress(position / len(mapped))

    HostReader(stage, file).read_space(np.frombuffer(mapped, np.uint8), on_batch)


def outline(file: CaptureFile) -> Outline:
    return outline_space(np.frombuffer(_mapped(file), np.uint8))


def has_slices(file: CaptureFile, starts_ps: dict[int, int]) -> bool:
    return outlining.has_most_slices([with_line_starts(memoryview(_mapped(file)))], starts_ps)


def with_line_starts(space: memoryview) -> tuple[memoryview, set[int]]:
    with _opened(np.frombuffer(space, np.uint8)) as (_, planes):
        return space, {start for plane in planes for start in plane.lines.integers(3).tolist()}


def outline_space(data: Bytes) -> Outline:
    with _opened(data) as (space, planes):
        stats = {plane.name: plane.stats for plane in planes}
        return outlining.outline_of(stats, _host_name(space), _start_ns(planes))


def _mapped(file: CaptureFile) -> mmap.mmap:
    with tempfile.TemporaryFile() if file.is_packed else file.path.open("rb") as handle:
        if file.is_packed:
            handle.writelines(file.chunks())
            handle.flush()
        return mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ)


@contextmanager
def _opened(data: Bytes) -> Iterator[tuple[Messages, list[_Plane]]]:
    runner.prepare(len(data))
    space = None
    try:
        space = Messages.scan(data, np.array([[0, len(data)]]))
        planes = [_open_plane(space.data, span) for span in space.repeated(1)[1]]
        if not any(plane.name for plane in planes):
            raise CaptureError("is not a profile: it holds no planes")
        yield space, planes
    except WireError as error:
        raise CaptureError(_diagnose(data, error, at_top_level=space is None)) from error


def _host_name(space: Messages) -> str | None:
    return next(filter(None, decode_strings(space.data, space.repeated(4)[1])), None)


def _first_absolute_ns(planes: list[_Plane]) -> int:
    """Older profilers give lines absolute times, which do not fit in picoseconds. Else it is 0."""
    times = np.concatenate([plane.lines.integers(3) for plane in planes])
    return min(times[times > _MAX_TIME_NS].tolist(), default=0)


def _start_ns(planes: list[_Plane]) -> int | None:
    stats = {key: value for plane in planes for key, value in plane.stats.items()}
    stated = stats.get("profile_start_time", "")
    stated_ns = int(stated) if re.fullmatch(r"[1-9]\d{0,18}", stated, re.ASCII) else 0
    start_ns = _first_absolute_ns(planes) or stated_ns
    return start_ns if 0 < start_ns < 1 << 63 else None


class HostReader:
    """Reads one host's capture, which may come as several consecutive spaces."""

    def __init__(self, stage: Stage, file: CaptureFile) -> None:
        self._stage = stage
        self._file = file
        self._host_id: int | None = None
        self._epoch_ns = 0
        self._plane_ids: dict[tuple[str, int], int] = {}
        self._modules: dict[int, int] = {}
        self._line_ids: dict[tuple[int, int, str, int], int] = {}

    def read_space(self, data: Bytes, on_batch: Callable[[int], None]) -> None:
        with _opened(data) as (space, planes):
            self._read_planes(space, planes, on_batch)

    def _read_planes(
        self, space: Messages, planes: list[_Plane], on_batch: Callable[[int], None]
    ) -> None:
        if self._host_id is None:
            self._epoch_ns = _first_absolute_ns(planes)
            name = _host_name(space) or self._file.host
            self._host_id = self._stage.add_host(name, _start_ns(planes), self._file.rank)
        for number, code in ((2, "capture_error"), (3, "capture_warning")):
            for message in decode_strings(space.data, space.repeated(number)[1]):
                self._stage.warn(code, f"{self._file.name}: {message}")
        for plane in planes:
            self._add_programs(plane)
        on_batch(0)  # lets go of the HLO's pages before the events are read
        seen: list[str] = []
        for plane in planes:
            plane_id = self._plane_id(plane, seen.count(plane.name))
            seen.append(plane.name)
            if plane.lines.count:
                self._read_events(plane, plane_id, on_batch)

    def _plane_id(self, plane: _Plane, same_name_count: int) -> int:
        key = (plane.name, same_name_count)
        if key not in self._plane_ids:
            self._plane_ids[key] = self._stage.reserve("plane_id")
            row = {"host_id": self._host_id, "name": plane.name, "stats": plane.stats}
            self._stage.add_rows("_planes", [{"plane_id": self._plane_ids[key], **row}])
            self._stage.add_properties(
                {key: value for key, value in plane.stats.items() if key.endswith("_version")}
            )
        return self._plane_ids[key]

    def _add_programs(self, plane: _Plane) -> None:
        if set(HLO_STATS).isdisjoint(plane.stat_names.values()):
            return
        entries = plane.entries()
        metadata = entries.nested(2)
        keys, names = entries.integers(1).tolist(), metadata.strings(2)
        stats = stat_maps(metadata, 5, plane.stat_names).tolist()
        for entry, proto in hlo_protos(metadata, 5, plane.stat_names).items():
            self._add_program(names[entry], stats[entry].get("program_id"), keys[entry], proto)

    def _read_events(self, plane: _Plane, plane_id: int, on_batch: Callable[[int], None]) -> None:
        modules = self._modules if re.fullmatch(r"/device:TPU:\d+", plane.name) else None
        names = Names(self._stage, plane_id, plane.entries(), plane.stat_names, modules)
        lines = self._add_lines(plane, plane_id)
        decoder = EventDecoder(self._stage, plane.message.data, lines, plane.stat_names, names)
        decoder.decode(on_batch)
        if decoder.bad_times:
            self._stage.warn(
                "bad_timestamps",
                f"{self._file.name}: {decoder.bad_times} times on {plane.name} were negative or "
                "beyond 13 days, and were read as 0.",
            )

    def _add_lines(self, plane: _Plane, plane_id: int) -> Lines:
        ids, rows = [], []
        seen: dict[tuple[int, str], int] = {}
        for native_id, name, display_name in zip(
            plane.lines.integers(1).tolist(), *map(plane.lines.strings, (2, 11)), strict=True
        ):
            seen[native_id, name] = same_name_count = seen.get((native_id, name), -1) + 1
            key = (plane_id, native_id, name, same_name_count)
            if key not in self._line_ids:
                self._line_ids[key] = self._stage.reserve("line_id")
                row = {"plane_id": plane_id, "name": name or display_name, "native_id": native_id}
                rows.append({"line_id": self._line_ids[key], **row})
            ids.append(self._line_ids[key])
        self._stage.add_rows("_lines", rows)
        times = plane.lines.integers(3)
        times[times > _MAX_TIME_NS] -= self._epoch_ns
        if ((times > _MAX_TIME_NS) | (times < -_MAX_TIME_NS)).any():
            raise CaptureError(f"is damaged: the lines of {plane.name} start over 13 days apart")
        return Lines(plane.line_spans, np.array(ids, np.int32), times * 1000)

    def _add_program(self, label: str, stated_id: str | None, key: int, proto: Bytes) -> None:
        labelled = re.fullmatch(r"(.*)\((-?\d{1,20})\)", label, re.ASCII | re.DOTALL)
        name, program_id = (labelled[1], int(labelled[2])) if labelled else (label, key)
        if stated_id and re.fullmatch(r"-?\d{1,20}", stated_id, re.ASCII):
            program_id = int(stated_id)
        program_id %= 1 << 64
        if not self._stage.shared_id("program", (self._host_id, program_id, name))[1]:
            return
        self._modules[program_id] = programs.add(
            self._stage,
            self._host_id,
            name,
            program_id,
            hashlib.sha256(proto.data).digest(),
            hlo.read_module(proto.data),
            f"{self._file.name}: the HLO of {label}",
        )


def _open_plane(data: Bytes, span: Ints) -> _Plane:
    message = Messages.scan(data, span[np.newaxis])
    entries = Messages.scan(data, message.repeated(5)[1])
    stat_names = dict(zip(entries.integers(1).tolist(), entries.nested(2).strings(2), strict=True))
    (stats,) = stat_maps(message, 6, stat_names).tolist()
    line_spans = message.repeated(3)[1]
    lines = Messages.scan(data, line_spans, skip=4)
    return _Plane(message.strings(2)[0], message, stat_names, stats, line_spans, lines)


def _diagnose(data: Bytes, error: WireError, *, at_top_level: bool) -> str:
    head = data[:4096].tobytes()
    if head.count(_REPLACEMENT_CHARACTER) >= 3:
        return (
            f"is damaged at byte {head.index(_REPLACEMENT_CHARACTER)}: it looks re-encoded as "
            "UTF-8 text. Copy it again in binary mode"
        )
    if at_top_level and error.code != decoding.BAD_TAG and data[error.position] >> 3 in range(1, 5):
        return (
            f"is truncated: it ends at byte {len(data):,}, inside the part that starts at byte "
            f"{error.position:,}. Copy it again, or wait until the profiler has finished writing"
        )
    return f"is damaged at byte {error.position:,}: {error}"
