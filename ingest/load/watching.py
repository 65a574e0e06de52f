"""Follows log folders, and stores each capture once its files have stopped changing."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...sql.engine.errors import CaptureError, OpledgerError
from ...sql.store.runs import Description, Run
from ..find import discovery, sources
from ..find.joining import Joining
from . import loading

_POLL_S = 1.0
_QUIET_S = 3.0

# Each file's size and modification time.
_Listing = dict[Path, tuple[int, int]]


class Watcher:
    def __init__(
        self, warehouse: Path, roots: Sequence[str], description: Description, joining: Joining
    ) -> None:
        if description.name is not None:
            raise OpledgerError("A name fits one run, so it cannot go with --watch.")
        for root in roots:
            if sources.is_remote(root) or Path(root).is_file():
                raise OpledgerError(f"{root} cannot be watched: it is not a local folder.")
        self._warehouse = warehouse
        self._roots = [Path(root) for root in roots]
        self._description = description
        self._joining = joining
        self._changed_at: dict[object, tuple[_Listing, float]] = {}
        self._handled: dict[object, _Listing] = {}

    def follow(self) -> Iterator[Run | OpledgerError]:
        while True:
            yield from self.poll(time.monotonic())
            time.sleep(_POLL_S)

    def poll(self, now: float) -> Iterator[Run | OpledgerError]:
        """A folder that fails is tried again when its files change."""
        for group, listing in self._list().items():
            if group not in self._changed_at or self._changed_at[group][0] != listing:
                self._changed_at[group] = (listing, now)
            if now - self._changed_at[group][1] < _QUIET_S or self._handled.get(group) == listing:
                continue
            try:
                yield from self._store(listing, self._handled.get(group, {}))
            except OpledgerError as error:  # a warehouse error, which may be temporary
                self._changed_at[group] = (listing, now + 10 * _QUIET_S)
                yield error
            else:
                self._handled[group] = listing

    def _store(self, listing: _Listing, before: _Listing) -> Iterator[Run | CaptureError]:
        for found in discovery.find_captures(sources.wanted_among(listing), self._joining):
            try:
                if isinstance(found, CaptureError):
                    raise found
                if discovery.repeats_a_capture_above(found):
                    continue
                if any(before.get(file.path) != listing.get(file.path) for file in found.files):
                    for outcome in loading.load(self._warehouse, [found], self._description):
                        if isinstance(outcome, CaptureError):
                            raise outcome
                        yield outcome
            except CaptureError as error:
                yield CaptureError(f"{error} It will be tried again if it changes.")

    def _list(self) -> dict[object, _Listing]:
        """By folder or, where folders may be joined, by job."""
        groups: dict[object, _Listing] = defaultdict(dict)
        for root in self._roots:
            for path in sources.walk(root):
                try:
                    status = path.stat()
                except OSError:
                    continue
                folder = str(path.parent)
                group = self._joining.job_of(folder) if self._joining.is_asked else folder
                groups[group][path] = (status.st_size, status.st_mtime_ns)
        return groups
