"""Reads an archive of nsys-jax. It has no kernels, but where on the GPU each of XLA's ranges ran."""

import io
import lzma
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from operator import itemgetter
from typing import Any

import polars as pl

from ....sql.engine.errors import CaptureError
from ... import limits
from ..files import CaptureFile, Progress
from . import ranges, reading
from .nsight import GPU_COLUMNS, PROFILER
from .timeline import CALL, KERNEL, NONE, Gpu, Kind, Timeline

_NEWER_NAMES = {"Text": "Name", "Range ID": "RangeId", "Parent ID": "ParentId"}
_LAUNCHER = re.compile(r"XlaLauncher:#global=\d+,local=(\d+)")
_DOMAIN = re.compile(r"(TSL|NCCL|cuBLAS|cuDNN|CCCL|CUB):(?!:)|:")
_ASYNCHRONOUS = re.compile(r"-start\b|^(send|recv)\b")
_DEEPEST = 200


class _Archive:
    """nsys-jax-combine makes a folder of each member that differs between processes."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive, self._size, self._unpacked = archive, size, 0

    def contents(self, pattern: str) -> Iterator[bytes]:
        for member in self._archive.infolist():
            found = re.fullmatch(rf"(?:[^/]+/)?({pattern})(/\w+)?", member.filename)
            if found and not member.filename.startswith("__MACOSX/"):
                unpacked: Any = lzma.open if found[1].endswith(".xz") else nullcontext
                with self._archive.open(member) as raw, unpacked(raw) as content:
                    yield self._read(content)

    def tables(self, pattern: str) -> Iterator[pl.DataFrame]:
        for content in self.contents(pattern):
            if content.startswith(b"PAR1"):
                rows = pl.scan_parquet(io.BytesIO(content)).select(pl.len()).collect().item()
                limits.check_expansion(self._unpacked + 100 * rows, self._size)
                yield pl.read_parquet(io.BytesIO(content))
            elif content:
                yield pl.read_csv(content, infer_schema_length=None)

    def hlo(self, title: str, _: Sequence[Kind]) -> bytes:
        module = ranges.module_of(title)
        if not module:
            return b""
        name = rf"dump/module_0*{module.program_id}\.{re.escape(module.name)}\."
        return next(self.contents(name + r"[^/]*after_optimizations\.hlo\.pb(?:\.xz)?"), b"")

    def _read(self, content: Any) -> bytes:
        chunks = []
        while chunk := content.read(1 << 20):
            self._unpacked += len(chunk)
            limits.check_expansion(self._unpacked, self._size)
            chunks.append(chunk)
        return b"".join(chunks)


@contextmanager
def _open(file: CaptureFile, _: Progress) -> Iterator[list[Timeline]]:
    try:
        with zipfile.ZipFile(file.path) as opened:
            archive = _Archive(opened, file.path.stat().st_size)
            on_hosts = list(archive.tables(r"report_nvtx_pushpop_trace\.(?:csv\.xz|parquet)"))
            traces = list(archive.tables(r"nvtx_gpu_proj_trace/trace\.parquet"))
            if not traces:
                raise CaptureError("holds no nvtx_gpu_proj_trace/trace.parquet")
            yield [_timeline(archive, trace, on_hosts) for trace in traces]
    except (EOFError, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise CaptureError(f"is damaged: {str(error).splitlines()[0]}") from error


read, outline = partial(reading.read, _open), partial(reading.outline, _open)


def _timeline(archive: _Archive, trace: pl.DataFrame, on_hosts: list[pl.DataFrame]) -> Timeline:
    timeline = Timeline(PROFILER, "NVIDIA", hlo=archive.hlo)
    trace = trace.rename(_NEWER_NAMES, strict=False).drop_nulls(["Name", "RangeId"])
    if "Projected Start" in trace.columns:
        trace = trace.with_columns(
            Start=pl.col("Projected Start"), End=pl.sum_horizontal("^Projected .*$")
        )
    pids = set(trace["PID"])
    devices = {}
    for threads in archive.tables(r"thread-metadata\.parquet"):
        for name, pid, thread in threads.select("Name", "PID", "TID").iter_rows():
            if pid in pids and (launcher := _LAUNCHER.match(name or "")):
                timeline.thread_names[pid, thread] = name
                devices[pid, thread] = int(launcher[1])
    devices = devices or _launchers(trace)
    for gpus in archive.tables(r"device-metadata\.parquet"):
        for row in gpus.head(1).iter_rows(named=True):  # a job's GPUs are alike
            gpu = Gpu(*(row.get(str(("TARGET_INFO_GPU", name))) for name in GPU_COLUMNS))
            timeline.gpus = dict.fromkeys([0, *devices.values()], gpu)
    _add_thunks(timeline, trace, devices)
    if "Orig Start" in trace.columns:
        _add_host_ranges(timeline, trace, on_hosts)
    return timeline


def _launchers(trace: pl.DataFrame) -> dict[tuple[int, int], int]:
    """Where threads have no names: those whose programs run at once each have a GPU of their own."""
    programs = trace.filter(pl.col("Name").str.contains("XlaModule:#.*program_id")).sort("Start")
    threads: dict[int, set[int]] = defaultdict(set)
    latest: dict[tuple[int, str], tuple[int, int]] = {}
    for name, pid, thread, start, end in programs["Name", "PID", "TID", "Start", "End"].iter_rows():
        last_end, last_thread = latest.get((pid, name), (start, thread))
        if start < last_end and thread != last_thread:
            threads[pid] |= {thread, last_thread}
        latest[pid, name] = max((last_end, last_thread), (end, thread))
    return {(pid, t): n for pid, own in threads.items() for n, t in enumerate(sorted(own))}


def _add_thunks(timeline: Timeline, trace: pl.DataFrame, devices: dict[Any, int]) -> None:
    """The innermost thunks stand for kernels."""
    asked = pl.col("Orig Start") if "Orig Start" in trace.columns else pl.lit(None)
    numbers = (
        pl.col("Start"),
        pl.col("End"),
        asked,
        *map(pl.col, ("PID", "TID", "RangeId", "ParentId")),
    )
    table = trace.select(*(each.cast(pl.Int64).alias(str(n)) for n, each in enumerate(numbers)))
    rows = [(*row, _split(name)[1]) for row, name in zip(table.rows(), trace["Name"], strict=True)]
    by_id = {(pid, id_): (parent, title) for *_, pid, _, id_, parent, title in rows}
    thunks, holders = list[tuple[Any, ...]](), set()
    for start_ns, end_ns, asked_ns, pid, thread, id_, parent, title in rows:
        if title.startswith("Thunk:"):
            titles = [title]
            while (pid, parent) in by_id and len(titles) < _DEEPEST:
                holders.add((pid, parent))
                parent, outer = by_id[pid, parent]
                titles.append(outer)
            thunks.append((start_ns, end_ns, id_, asked_ns, pid, thread, tuple(titles[::-1])))
    thunks = [each for each in thunks if (each[4], each[2]) not in holders]

    free_at: dict[tuple[int, int, int], int] = {}

    def placed() -> Iterator[tuple[Any, ...]]:
        """The archive has no streams, so a thunk gets the first that is free."""
        for start_ns, end_ns, id_, _, pid, thread, titles in sorted(thunks, key=itemgetter(0)):
            device, (_, name) = (
                devices.get((pid, thread), 0),
                ranges.thunk_of(titles[-1]) or ("", ""),
            )
            streams = count(int(bool(_ASYNCHRONOUS.search(name))), 2)
            stream = next(
                each for each in streams if free_at.get((pid, device, each), 0) <= start_ns
            )
            free_at[pid, device, stream] = end_ns
            yield start_ns, end_ns, id_, NONE, pid, name, stream, device, titles

    timeline.add(placed(), _kernel)
    timeline.add(
        ((at, at, id_, NONE, pid, thread) for _, _, id_, at, pid, thread, _ in thunks if at),
        lambda pid, thread: Kind(pid, CALL, "ThunkExecutor::Execute", thread),
    )


def _kernel(pid: int, name: str, stream: int, device: int, titles: tuple[str, ...]) -> Kind:
    return Kind(pid, KERNEL, name, stream, device, ranges=titles)


def _add_host_ranges(timeline: Timeline, trace: pl.DataFrame, on_hosts: list[pl.DataFrame]) -> None:
    """From the table of all of this process's ranges, or else those that launched kernels."""
    start = pl.col("Orig Start").cast(pl.Int64)
    end = start + pl.col("Orig Duration").cast(pl.Int64)
    table = trace.select(start, end.alias("end"), "PID", "TID", "Name").drop_nulls()
    for other in on_hosts:
        if "Start (ns)" in other.columns and table["Orig Start"][0] in other["Start (ns)"]:
            table = other.select("Start (ns)", "End (ns)", "PID", "TID", "Name").drop_nulls()
    ranges.add_ranges(timeline, ((*row[:4], *_split(row[4]), ()) for row in table.iter_rows()))


def _split(name: str) -> tuple[str, str]:
    """Into its domain and its text."""
    found = _DOMAIN.match(name)
    return (found[1] or "", name[found.end() :]) if found else ("", name)
