"""The files that make up a run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from ..readers.files import CaptureFile, Role

TIMELINES = (Role.CAPTURE, Role.TRACE, Role.GPU_TRACE)


@dataclass(frozen=True)
class Capture:
    """The files of one run: one per host, and the copies of those, which are not read."""

    name: str
    files: tuple[CaptureFile, ...]
    copies: tuple[CaptureFile, ...] = ()
    warnings: tuple[tuple[str, str], ...] = ()
    folder: str = ""
    notes: tuple[CaptureFile, ...] = ()

    @property
    def clock(self) -> datetime | None:
        """In local time, by its folder's name or else by its files' outlines."""
        starts = [file.outline.start_s for file in self.files if file.outline.start_s]
        return timestamp(self.folder) or (datetime.fromtimestamp(min(starts)) if starts else None)

    def narrowed(self, files: Iterable[CaptureFile]) -> "Capture":
        """The capture with only these files, and their copies."""
        kept = tuple(files)
        paths = {file.path for file in kept}
        return replace(
            self, files=kept, copies=tuple(c for c in self.copies if c.originals <= paths)
        )

    def likely_start(self) -> datetime:
        """In local time. Its folder's name comes first, as copying changes a file's time."""
        modified = datetime.fromtimestamp(self.files[0].path.stat().st_mtime)
        return timestamp(self.folder) or modified


def timestamp(folder: str) -> datetime | None:
    """The time at the end of a folder's name, as the profiler writes it."""
    found = re.search(r"\d{4}(_\d\d){5}$", folder)
    try:
        return datetime.strptime(found[0], "%Y_%m_%d_%H_%M_%S") if found else None
    except ValueError:
        return None
