"""The files that make up a run."""

import re
from dataclasses import dataclass
from datetime import datetime

from ..readers.files import CaptureFile, Role

TIMELINES = (Role.CAPTURE, Role.TRACE)


@dataclass(frozen=True)
class Capture:
    """The files of one run: one per host, and the lesser copies that are not read."""

    name: str
    files: tuple[CaptureFile, ...]
    copies: tuple[CaptureFile, ...] = ()
    warnings: tuple[tuple[str, str], ...] = ()
    folder: str = ""
    clock: datetime | None = None
    """Its time by a clock that its job's other processes share, where its files say."""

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
