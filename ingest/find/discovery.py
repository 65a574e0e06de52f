"""Recognises files by their content, and groups them into runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

from ...sql.engine.errors import CaptureError
from .. import limits
from ..readers import notes, unpacking
from ..readers.files import CaptureFile, Role, stem
from ..readers.formats import claimed_by
from ..readers.outline import PYTORCH
from . import copies, jobs
from .captures import TIMELINES, Capture, timestamp
from .joining import NO_JOINING, Joining, with_ranks
from .sources import Source

_EMPTY_XPLANE = (
    "{} is empty, so the JSON beside it was read. The profiler does that to a capture over 2 GB; "
    "capture fewer steps."
)


def find_captures(
    sources: Iterable[Source], joining: Joining = NO_JOINING
) -> list[Capture | CaptureError]:
    folders: dict[str, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        folders[source.folder][source.name] = source
    found = [
        each
        for folder, members in folders.items()
        for each in _Folder(folder, members).captures(needs_outlines=joining.is_asked)
    ]
    # XProf's tables of a capture that is itself here would only repeat it.
    timelines = {
        folder
        for folder, members in folders.items()
        if any(_is_named_as(source, *TIMELINES) for source in members.values())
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
    """Whether it is XProf's CSV of a capture in the parent folder. `find_captures` applies this
    rule itself only if it is given both folders."""
    file = capture.files[0]
    return file.format.name == "xprof_csv" and any(
        _is_named_as(Source(path, str(path)), *TIMELINES)
        for path in file.path.parent.parent.glob("*")
    )


class _Folder:
    def __init__(self, folder: str, sources: dict[str, Source]) -> None:
        self._folder, self._given = folder, sources
        self._errors: list[CaptureError] = []
        self._lacks_a_host = False
        self._json_fallbacks: dict[Path, str] = {}
        """Each JSON that is read because its xplane is empty, with the xplane's name."""

    def captures(self, *, needs_outlines: bool) -> Iterator[Capture | CaptureError]:
        files = self._identified()
        for file in files:
            if file.format.role in (Role.REPORT, Role.EXPORT):
                parent = stem(PurePath(self._folder).name)
                name = parent if parent and file.name.startswith("report.") else file.host
                yield Capture(name, (file,), folder=self._folder)
        found = self._runs(
            [file for file in files if file.format.role in TIMELINES], needs_outlines
        )
        for file in files:
            if file.format.role == Role.NOTES:
                found = self._with_notes(found, file)
        yield from self._errors
        yield from found

    def _identified(self) -> list[CaptureFile]:
        """The folder's recognised files. The JSON beside an xplane is included even if it was not
        named."""
        sources, files, failures = dict(self._given), {}, {}
        xplanes = [source for source in sources.values() if _is_named_as(source, Role.CAPTURE)]
        for source in xplanes:
            sources = _json_beside(source) | sources
        for name, source in sorted(sources.items()):
            try:
                files[name] = _identify(source)
            except CaptureError as error:
                failures[name] = error
        for name, failure in failures.items():
            if any(copies.is_named_after(stem(xplane.name), name) for xplane in xplanes):
                continue  # a damaged copy of what is read anyway
            beside = [
                file for file in files.values() if copies.is_named_after(stem(name), file.name)
            ]
            if sources[name] in xplanes and beside and _is_empty(sources[name]):
                first = min(beside, key=lambda file: file.host == copies.PERFETTO)
                self._json_fallbacks[first.path] = name
            else:
                self._refuse(sources[name], CaptureError(f"{failure} It was not stored."))
        return list(files.values())

    def _runs(self, timelines: list[CaptureFile], needs_outlines: bool) -> list[Capture]:
        files, json_copies = copies.without_json_of_xplanes(timelines)
        given = {source.path for source in self._given.values()}
        files = [file for file in files if file.path in given or file.path in self._json_fallbacks]
        if len(files) > 1 or needs_outlines or self._lacks_a_host:
            files = list(self._outlined(files))
        files, duplicates = copies.without_duplicates(files)
        files, merges = copies.without_merged_copies(files)
        tied = [copy.originals for copy in merges if len(copy.originals) > 1]
        found = jobs.into_jobs(self._folder, files, tied, set(self._json_fallbacks))
        from_xla = [job for job in found if job[0].outline.profiler != PYTORCH]
        if self._lacks_a_host and len(from_xla) == 1:  # a mean of the other hosts would mislead
            found.remove(from_xla[0])
        # The profiler names a folder for the one capture that it writes there.
        takes_name = from_xla if len(from_xla) == 1 and timestamp(self._folder) else found
        is_one_of_several = bool(self._errors) and not timestamp(self._folder)
        return [
            self._capture(
                job,
                [*merges[::-1], *duplicates, *json_copies],
                is_alone=takes_name == [job] and not is_one_of_several,
            )
            for job in found
        ]

    def _outlined(self, files: list[CaptureFile]) -> Iterator[CaptureFile]:
        for file in files:
            try:
                with file.named_in_errors():
                    yield replace(file, outline=file.format.load().outline(file))
            except CaptureError as error:
                if not copies.has_its_export(file, files):
                    self._refuse(Source(file.path, file.shown_as), error)

    def _refuse(self, source: Source, error: CaptureError) -> None:
        self._errors.append(error)
        self._lacks_a_host |= _is_named_as(source, Role.CAPTURE)
        self._lacks_a_host |= jobs.is_hosts_json(self._folder, source.name)

    def _capture(
        self, files: tuple[CaptureFile, ...], every_copy: list[CaptureFile], *, is_alone: bool
    ) -> Capture:
        """In `every_copy`, a copy comes before the copies of it."""
        read_for = {file.path: frozenset([file.path]) for file in files}
        own = []
        for copy in every_copy:
            if originals := frozenset().union(*(read_for.get(each, ()) for each in copy.originals)):
                read_for[copy.path] = originals
                own.append(replace(copy, originals=originals))
        emptied = [name for path, name in self._json_fallbacks.items() if path in read_for]
        warnings = tuple(("empty_xplane", _EMPTY_XPLANE.format(name)) for name in emptied)
        name = self._default_name(files[0]) if is_alone else files[0].host
        return Capture(name, with_ranks(files), tuple(own), warnings, self._folder)

    def _default_name(self, first: CaptureFile) -> str:
        path = PurePath(self._folder)
        if timestamp(self._folder) and path.parent.name == "profile":
            return f"{stem(path.parent.parent.parent.name)}-{path.name}".lstrip("-")
        by_name = any(source.is_named for source in self._given.values())
        return first.host if by_name or not path.name else stem(path.name)

    def _with_notes(self, captures: list[Capture], file: CaptureFile) -> list[Capture]:
        try:
            with file.named_in_errors():
                subjects = notes.subjects(file)
                return [
                    replace(each, notes=(*each.notes, file))
                    if any(own.digests().content in subjects for own in each.files)
                    else each
                    for each in captures
                ]
        except CaptureError as error:
            self._errors.append(error)
            return captures


def _identify(source: Source) -> CaptureFile:
    found = source.format
    try:
        if found is None:
            if _is_empty(source):
                raise CaptureError("is empty (0 bytes)")
            if source.is_packed:
                next(unpacking.chunks_of(source.path), None)  # which says how it is damaged
            if source.breaks_off():
                raise CaptureError("is truncated: its JSON breaks off before any event")
            raise CaptureError(source.refusal() or "is not a profile that opledger reads")
        most = limits.MAX_REPORT_BYTES if found.role == Role.REPORT else limits.MAX_FILE_BYTES
        limits.check_size(source.path.stat().st_size, most)
    except CaptureError as error:
        raise CaptureError(f"{source.shown_as} {error}.") from error
    return CaptureFile(source.path, found, source.shown_as, source.is_packed)


def _is_empty(source: Source) -> bool:
    with suppress(OSError):
        return not source.path.stat().st_size
    return False


def _is_named_as(source: Source, *roles: Role) -> bool:
    claimed = claimed_by(source.shown_as)
    return claimed is not None and claimed.role in roles


def _json_beside(xplane: Source) -> dict[str, Source]:
    if xplane.shown_as != str(xplane.path):
        return {}
    stems = (f"{stem(xplane.name)}.trace", copies.PERFETTO)
    paths = [xplane.path.with_name(f"{each}.json{end}") for each in stems for end in ("", ".gz")]
    return {path.name: Source(path, str(path)) for path in paths if path.is_file()}
