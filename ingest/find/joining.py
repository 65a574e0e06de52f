"""Makes one run of the captures that the processes of one job wrote to different folders."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import product, starmap
from pathlib import PurePath

from ..readers.files import CaptureFile
from .captures import TIMELINES, Capture, timestamp
from .jobs import process_of, rank_in, why_not_one_job

_DEFAULT_WINDOW_S = 60
_NUMBERED = re.compile(r"(?i)(rank|proc|process|worker|host|node)[-_=]?\d+")


def with_ranks(
    files: Sequence[CaptureFile], roots: Sequence[PurePath] = ()
) -> tuple[CaptureFile, ...]:
    """Ranks from the files' names or else their log folders', if no two are the same."""
    for places in ([(file.name,) for file in files], [root.parts[::-1] for root in roots]):
        ranks = [rank_in(*each) for each in places]
        if None not in ranks and len(set(ranks)) == len(files):
            return tuple(replace(file, rank=rank) for file, rank in zip(files, ranks, strict=True))
    return tuple(replace(file, rank=None) for file in files)


def _log_folder(folder: str) -> PurePath:
    path = PurePath(folder)
    if not timestamp(folder):
        return path
    return path.parents[2] if path.parent.parts[-2:] == ("plugins", "profile") else path.parent


@dataclass(frozen=True)
class _Part:
    capture: Capture

    @cached_property
    def root(self) -> PurePath:
        return _log_folder(self.capture.folder)

    @cached_property
    def time(self) -> datetime:
        return self.capture.clock or datetime.min

    @cached_property
    def processes(self) -> frozenset[tuple[PurePath, str]]:
        return frozenset((self.root, process_of(file)) for file in self.capture.files)

    def conflict_with(self, other: "_Part") -> str | None:
        """Why they cannot be of one job, whenever they were captured."""
        if shared := self.processes & other.processes:
            return f"both hold {min(shared)[1]}, so they are two captures of it"
        pairs = product(self.capture.files, other.capture.files)
        return next(filter(None, starmap(why_not_one_job, pairs)), None)

    def seconds_from(self, other: "_Part") -> float:
        return abs((self.time - other.time).total_seconds())


@dataclass(frozen=True)
class Joining:
    within_s: float = 0
    any_folder: bool = False
    """Whether all log folders are one job's, whatever their names."""

    @property
    def is_asked(self) -> bool:
        return self.any_folder or self.within_s > 0

    def job_of(self, folder: str) -> tuple[str, ...]:
        """Equal for the capture folders that may be joined."""
        if self.any_folder:
            return ()
        parts = _log_folder(folder).parts
        return tuple("" if _NUMBERED.fullmatch(part) else part for part in parts)

    def apply(self, captures: list[Capture]) -> list[Capture]:
        """Joins the captures of each job. One that may belong to a job but stays alone gets a
        warning."""
        parts = [_Part(each) for each in captures if each.files[0].format.role in TIMELINES]
        jobs = defaultdict(list)
        for part in sorted(parts, key=lambda part: (part.time, part.capture.folder)):
            jobs[self.job_of(part.capture.folder)].append(part)
        groups = [group for job in jobs.values() for group in self._groups(job)]
        joined_nothing = self.is_asked and len(groups) == len(parts)
        outcomes: dict[Capture, list[Capture]] = {part.capture: [] for part in parts}
        for group in groups:
            first = group[0].capture
            if len(group) > 1:
                outcomes[first] = [_merged(group)]
                continue
            job = jobs[self.job_of(first.folder)]
            others = parts if joined_nothing and len(job) == 1 else job
            why = self._why_not_joined(group[0], others) if len(others) > 1 else None
            warnings = (*first.warnings, ("not_joined", why)) if why else first.warnings
            outcomes[first] = [replace(first, warnings=warnings)]
        return [outcome for each in captures for outcome in outcomes.get(each, [each])]

    @property
    def _window_s(self) -> float:
        return self.within_s or _DEFAULT_WINDOW_S

    def _groups(self, job: list[_Part]) -> Iterator[list[_Part]]:
        # If every process made as many captures, they pair up in order. Else the nearest do.
        has_equal_counts = len(set(Counter(part.processes for part in job).values())) == 1
        recent: list[list[_Part]] = []
        for part in job:
            while recent and (
                not self.is_asked or part.seconds_from(recent[0][0]) > self._window_s
            ):
                yield recent.pop(0)
            if free := [g for g in recent if not any(map(part.conflict_with, g))]:
                free[0 if has_equal_counts else -1].append(part)
            else:
                recent.append([part])
        yield from recent

    def _why_not_joined(self, part: _Part, others: list[_Part]) -> str | None:
        if not self.is_asked:
            if any(
                o.root != part.root and o.seconds_from(part) <= _DEFAULT_WINDOW_S for o in others
            ):
                return (
                    "This looks like one process of a job whose others are stored as runs of their "
                    "own. To have one run, remove these and ingest their folders with --join."
                )
            return None
        nearest = min(
            (other for other in others if other is not part),
            key=lambda other: (other.processes == part.processes, other.seconds_from(part)),
        )
        seconds, lead = nearest.seconds_from(part), f"Not joined with {nearest.capture.name}:"
        if conflict := part.conflict_with(nearest):
            return f"{lead} {conflict}." if seconds <= self._window_s else None
        if (part.time == datetime.min) != (nearest.time == datetime.min):
            return f"{lead} only one of the two folders is named after its time."
        if seconds > self._window_s:
            return (
                f"{lead} they were written {seconds:.0f} s apart, which is over "
                f"{self._window_s:g}. If they belong together, raise --join-within."
            )
        if self.job_of(part.capture.folder) != self.job_of(nearest.capture.folder):
            return (
                f"{lead} their log folders are not named like rank0 and rank1. If they are one "
                "job's, give --join."
            )
        return f"{lead} that one was joined with another capture of this process."


def _merged(group: list[_Part]) -> Capture:
    first = group[0]
    group = sorted(group, key=lambda part: (part.capture.folder, part.capture.name))
    name = group[0].capture.name
    if any(part.root != first.root for part in group):
        above = (
            each for each in first.root.parents if all(p.root.is_relative_to(each) for p in group)
        )
        common = next(above, PurePath()).name
        time = f"-{first.time:%Y_%m_%d_%H_%M_%S}" if timestamp(first.capture.folder) else ""
        name = f"{common or 'job'}{time}"
    files = [file for part in group for file in part.capture.files]
    return Capture(
        name,
        with_ranks(files, [part.root for part in group for _ in part.capture.files]),
        tuple(file for part in group for file in part.capture.copies),
        tuple(warning for part in group for warning in part.capture.warnings),
        group[0].capture.folder,
        tuple(dict.fromkeys(file for part in group for file in part.capture.notes)),
    )


NO_JOINING = Joining()
