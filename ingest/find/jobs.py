"""The rule for which timelines of one folder are the processes of one job, and so one run."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from pathlib import Path

from ..readers.files import CaptureFile, Role
from ..readers.outline import PYTORCH
from .captures import timestamp

CLOCK_SKEW_S = 30

_RANK = re.compile(r"(?i)(?:rank|proc|process)[-_=]?([0-9]{1,9})(?![0-9a-z])")
_HOSTS_JSON = re.compile(r".+(?<!\.pt)\.trace\.json(\.\w+)?")

_Job = tuple[CaptureFile, ...]


def rank_in(*names: str) -> int | None:
    return next((int(found[1]) for found in map(_RANK.match, names) if found), None)


def rank_of(file: CaptureFile) -> int | None:
    return rank_in(file.name) if file.outline.rank is None else file.outline.rank


def process_of(file: CaptureFile) -> str:
    """What tells it from the other processes of its job."""
    if file.outline.profiler != PYTORCH:
        return file.host
    return "one process" if rank_of(file) is None else f"rank {rank_of(file)}"


def is_hosts_json(folder: str, name: str) -> bool:
    """XLA's JSON states neither its host nor its time, so only the profiler's own layout tells."""
    return bool(timestamp(folder) and _HOSTS_JSON.fullmatch(name))


def why_not_one_job(first: CaptureFile, second: CaptureFile) -> str | None:
    """Why the two cannot be of one job, or None. Their times are not considered."""
    a, b = first.outline, second.outline
    if a.profiler != b.profiler:
        return f"one is from {a.profiler} and the other from {b.profiler}"
    if a.platform and b.platform and a.platform != b.platform:
        return f"one is from a {a.platform} and the other from a {b.platform}"
    if a.world_size != b.world_size:
        return "their jobs have different numbers of ranks"
    if a.rank is not None and a.rank == b.rank:
        return f"both hold rank {a.rank}, so they are two captures of it"
    return None


def into_jobs(
    folder: str, files: Sequence[CaptureFile], merges: Iterable[frozenset[Path]], hosts: set[Path]
) -> list[_Job]:
    """`merges` are files that someone merged into one trace, and `hosts` those that stand in for
    an xplane."""
    jobs: list[_Job] = []
    for paths in merges:
        jobs.append(tuple(file for file in files if file.path in paths))
        files = [file for file in files if file.path not in paths]
    timed, untimed = list[_Job](), list[_Job]()
    for file in files:
        is_a_host = file.format.role == Role.CAPTURE or file.path in hosts
        is_a_host |= file.outline.communicates and file.outline.start_s is not None
        is_a_process = is_a_host or rank_of(file) is not None or _is_in_layout(folder, file)
        if file.outline.is_merged or not is_a_process:
            jobs.append((file,))
        elif file.outline.start_s is None:
            untimed.append((file,))
        else:
            timed.append((file,))
    timed = _grouped_into_jobs(timed)
    for profiler in {job[0].outline.profiler for job in timed}:
        alike = [job for job in timed if job[0].outline.profiler == profiler]
        # A file without a clock may join a timed job only if there is just one.
        (untimed if len(alike) == 1 else jobs).extend(alike)
    found = (
        tuple(sorted(job, key=lambda file: file.name))
        for job in jobs + _grouped_into_jobs(untimed)
        if job
    )
    return sorted(found, key=lambda job: job[0].name)


def _is_in_layout(folder: str, file: CaptureFile) -> bool:
    return file.outline.profiler != PYTORCH and is_hosts_json(folder, file.name)


def _belong_together(a: CaptureFile, b: CaptureFile) -> bool:
    is_one_clock = a.outline.host and a.outline.host == b.outline.host and rank_of(a) == rank_of(b)
    return (
        _gap_s(a, b) <= (0 if is_one_clock else CLOCK_SKEW_S)
        and process_of(a) != process_of(b)
        and why_not_one_job(a, b) is None
    )


def _gap_s(first: CaptureFile, second: CaptureFile) -> float:
    a, b = first.outline, second.outline
    if a.start_s is None or b.start_s is None:
        return 0
    return max(0, a.start_s - (b.start_s + b.length_s), b.start_s - (a.start_s + a.length_s))


def _grouped_into_jobs(jobs: list[_Job]) -> list[_Job]:
    """Merges jobs that belong together, trying those that overlap first, and then the nearest."""
    starts = [job[0].outline.start_s or 0 for job in jobs]
    rounds, counts = {}, Counter[str]()
    for place in sorted(range(len(jobs)), key=starts.__getitem__):
        rounds[place] = counts[process := process_of(jobs[place][0])]
        counts[process] += 1
    # If every process made as many captures, they pair up in order, whatever their clocks say.
    has_equal_counts = len(set(counts.values())) == 1
    pairs = sorted(
        (
            _gap_s(jobs[a][0], jobs[b][0]) > 0,
            has_equal_counts and rounds[a] != rounds[b],
            abs(starts[a] - starts[b]),
            a,
            b,
        )
        for a, b in combinations(range(len(jobs)), 2)
        if _belong_together(jobs[a][0], jobs[b][0])
    )
    leaders, members = list(range(len(jobs))), {place: [place] for place in range(len(jobs))}
    refused = set()
    for *_, a, b in pairs:
        a, b = leaders[a], leaders[b]
        if a == b or (a, b) in refused:
            continue
        files = ([file for place in members[each] for file in jobs[place]] for each in (a, b))
        if all(_belong_together(*pair) for pair in product(*files)):
            for place in members[b]:
                leaders[place] = a
            members[a] += members.pop(b)
        else:
            refused.add((a, b))
    return [tuple(file for place in each for file in jobs[place]) for each in members.values()]
