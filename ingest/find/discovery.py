"""Recognises files by their content, and groups them into runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from ...sql.errors import CaptureError
from .. import limits
from ..readers.files import GZIP_MAGIC, CaptureFile, Role, stem
from ..readers.formats import claimed_by
from . import torch_traces
from .captures import TIMELINES, Capture, timestamp
from .joining import APART, Joining, with_ranks
from .sources import Source

_PERFETTO = "perfetto_trace"


def find_captures(
    sources: Iterable[Source], joining: Joining = APART
) -> list[Capture | CaptureError]:
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        folders[source.folder][source.name] = source
    found = [
        each
        for folder, members in folders.items()
        for each in _captures_in(folder, [members[name] for name in sorted(members)])
    ]
    # XProf's tables of a capture that is itself here would only repeat it.
    timelines = {
        folder
        for folder, members in folders.items()
        if any(_claims_timeline(source) for source in members.values())
    }
    captures = [
        each
        for each in found
        if isinstance(each, Capture)
        and (
            each.files[0].format.name != "xprof_csv"
            or folders[each.folder][each.files[0].name].is_named
            or timelines.isdisjoint({each.folder, str(PurePath(each.folder).parent)})
        )
    ]
    errors = [each for each in found if isinstance(each, CaptureError)]
    return [*errors, *joining.apply(captures)]


def repeats_a_capture_above(capture: Capture) -> bool:
    """`find_captures`' rule for XProf's tables, for a local folder that is looked at alone."""
    file = capture.files[0]
    return file.format.name == "xprof_csv" and any(
        _claims_timeline(Source(path, str(path))) for path in file.path.parent.parent.glob("*")
    )


def _captures_in(folder: str, sources: list[Source]) -> Iterator[Capture | CaptureError]:
    timelines, emptied, is_whole = [], [], True
    for source in sources:
        try:
            file = _identify(source)
        except CaptureError as error:
            if _claims_timeline(source) and (json := _json_beside(source, sources)):
                if source.path.is_file() and not source.path.stat().st_size:
                    timelines.append(json)
                    emptied.append(source.name)
                    continue
            elif _claims(source, Role.TRACE) and _has_capture_beside(source, sources):
                continue  # a damaged copy of what is read anyway
            is_whole &= not (_claims_timeline(source) or source.is_named)
            yield CaptureError(f"{str(error).rstrip('.')}. Nothing was stored.")
            continue
        if file.format.role not in TIMELINES:
            parent = stem(PurePath(folder).name)
            name = parent if parent and file.name.startswith("report.") else file.host
            yield Capture(name, (file,), folder=folder)
            continue
        timelines.append(file)
        if file.format.role == Role.CAPTURE and (json := _json_beside(source, sources)):
            timelines.append(json)
    if timelines and is_whole:
        read, copies = _choose(list({file.name: file for file in timelines}.values()))
        advice = "The profiler does that to a capture over 2 GB; capture fewer steps."
        warnings = tuple(
            ("empty_xplane", f"{name} is empty, so the JSON beside it was read. {advice}")
            for name in emptied
        )
        by_name = any(source.is_named for source in sources)
        name = _default_name(folder, read[0], by_name)
        yield from torch_traces.apart(Capture(name, with_ranks(read), copies, warnings, folder))


def _identify(source: Source) -> CaptureFile:
    head = source.head()
    if not head:
        raise CaptureError(f"{source.shown_as} is empty (0 bytes)")
    if (found := source.format) is None:
        raise CaptureError(f"{source.shown_as} is not a profile that opledger reads")
    most = limits.MAX_REPORT_BYTES if found.role == Role.REPORT else limits.MAX_FILE_BYTES
    try:
        limits.check_size(source.path.stat().st_size, most)
    except CaptureError as error:
        raise CaptureError(f"{source.shown_as} {error}") from error
    return CaptureFile(source.path, found, source.shown_as, head.startswith(GZIP_MAGIC))


def _claims(source: Source, *roles: Role) -> bool:
    claimed = claimed_by(source.shown_as)
    return claimed is not None and claimed.role in roles


def _claims_timeline(source: Source) -> bool:
    return _claims(source, *TIMELINES)


def _has_capture_beside(source: Source, sources: list[Source]) -> bool:
    return any(
        _claims(other, Role.CAPTURE) and stem(source.name) in (stem(other.name), _PERFETTO)
        for other in sources
    )


def _json_beside(source: Source, sources: list[Source]) -> CaptureFile | None:
    """The JSON that the profiler wrote with an xplane, even if the user did not name it."""
    if not _claims(source, Role.CAPTURE):
        return None
    known = {other.name: other for other in sources}
    for name in (f"{stem(source.name)}.trace.json", f"{_PERFETTO}.json"):
        for whole in (f"{name}.gz", name):
            beside = source.path.with_name(whole)
            if source.shown_as == str(source.path) and beside.is_file():
                known.setdefault(whole, Source(beside, str(beside)))
            try:
                if whole in known and (file := _identify(known[whole])).format.role == Role.TRACE:
                    return file
            except CaptureError:
                continue
    return None


def _choose(files: list[CaptureFile]) -> tuple[tuple[CaptureFile, ...], tuple[CaptureFile, ...]]:
    """The files to read, and the rest. Beside a capture, a JSON is read only if the names say
    that it is of another host."""
    captures = [file for file in files if file.format.role == Role.CAPTURE]
    hosts = {file.host for file in captures}
    names_tell = all(claimed_by(file.name) for file in captures)
    read = list(captures)
    for file in sorted(files, key=lambda file: file.host == _PERFETTO):
        if file.format.role == Role.CAPTURE or file.host in hosts:
            continue
        if not read or (
            file.host != _PERFETTO and (not captures or (names_tell and claimed_by(file.name)))
        ):
            read.append(file)
            hosts.add(file.host)
    read.sort(key=lambda file: file.name)
    return tuple(read), tuple(file for file in files if file not in read)


def _default_name(folder: str, first: CaptureFile, given_by_name: bool) -> str:
    path = PurePath(folder)
    if timestamp(folder) and path.parent.name == "profile":
        return f"{stem(path.parent.parent.parent.name)}-{path.name}".lstrip("-")
    return first.host if given_by_name or not path.name else stem(path.name)
