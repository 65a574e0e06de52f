"""Tells which timelines of one folder only repeat others, so that no event is counted twice."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...sql.engine.errors import CaptureError
from ..readers.files import CaptureFile, Role

PERFETTO = "perfetto_trace"

_Split = tuple[list[CaptureFile], list[CaptureFile]]


def is_named_after(xplane_stem: str, name: str) -> bool:
    """Whether the profiler gives this name to the JSON that it writes with that xplane."""
    return bool(re.fullmatch(rf"({re.escape(xplane_stem)}\.trace|{PERFETTO})\.json(\.\w+)?", name))


def has_its_export(report: CaptureFile, files: Sequence[CaptureFile]) -> bool:
    """Whether it is an .nsys-rep beside the file that nsys would convert it to."""
    return report.format.name == "nsys_rep" and any(
        file.format.name == "nsight" and file.host == report.host for file in files
    )


def without_json_of_xplanes(files: Sequence[CaptureFile]) -> _Split:
    """The files that are left, and the copies. This needs no outlines."""
    xplanes = [file for file in files if file.format.role == Role.CAPTURE]
    left, copies = [], []
    for file in files:
        if xplanes and file.format.role == Role.TRACE and (xplane := _origin(file, xplanes)):
            copies.append(_copy(file, [xplane]))
        else:
            left.append(file)
    return left, copies


def without_duplicates(files: Sequence[CaptureFile]) -> _Split:
    """Takes out a capture that is here twice, as when it is both plain and packed."""
    left, copies = [], []
    by_outline: dict[object, list[CaptureFile]] = {}
    for file in sorted(files, key=lambda file: (file.host == PERFETTO, len(file.name))):
        earlier = by_outline.setdefault(file.outline, [])
        if first := next((each for each in earlier if _is_same(file, each)), None):
            copies.append(_copy(file, [first]))
        else:
            earlier.append(file)
            left.append(file)
    return left, copies


def without_merged_copies(files: Sequence[CaptureFile]) -> _Split:
    """Drops a merged trace if all the files that it was made of are here. If some are missing, it
    keeps the merged trace and drops those files instead."""
    left, copies = list(files), []
    merges = [file for file in files if file.outline.is_merged]
    for merged in sorted(merges, key=lambda file: -len(file.outline.threads)):
        if merged not in left:
            continue
        threads, parts = Counter(merged.outline.threads), []
        for file in sorted(left, key=lambda file: file.outline.is_merged):
            if file is not merged and (own := Counter(file.outline.threads)) and own <= threads:
                threads -= own
                parts.append(file)
        found = [_copy(part, [merged]) for part in parts] if threads else [_copy(merged, parts)]
        left = [file for file in left if all(file.path != copy.path for copy in found)]
        copies += found
    return left, copies


def _origin(json: CaptureFile, xplanes: list[CaptureFile]) -> CaptureFile | None:
    from ..readers.chrome.outlining import sample_slices

    same_name = [each for each in xplanes if is_named_after(each.host, json.name)]
    slices: dict[int, int] | None = {}
    with suppress(CaptureError, OSError):
        slices = sample_slices(json)
    if slices is None:
        return None
    if not slices:  # it is damaged, or has no slices to compare
        return next(iter(same_name), None)
    for xplane in sorted(xplanes, key=lambda each: each not in same_name):
        try:
            if xplane.format.load().has_slices(xplane, slices):
                return xplane
        except (CaptureError, OSError):  # the reader will report it
            continue
    return None


def _is_same(a: CaptureFile, b: CaptureFile) -> bool:
    """Whether two files with equal outlines have the same content."""
    return a.outline.records is not None or a.digests().content == b.digests().content


def _copy(file: CaptureFile, originals: list[CaptureFile]) -> CaptureFile:
    return replace(file, originals=frozenset(each.path for each in originals))
