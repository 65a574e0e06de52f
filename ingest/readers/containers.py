"""The names inside a database or a zip archive, by which such a file is known."""

import zipfile
from contextlib import suppress
from pathlib import Path

from .gpu import database

SQLITE, ZIP = b"SQLite format 3\0", b"PK\x03\x04"


def names_in(path: Path, start: bytes) -> set[str]:
    """Tables and views, or members and their folders. A damaged database is a CaptureError."""
    if start.startswith(SQLITE):
        with database.opened(path) as opened:
            return opened.names()
    if start.startswith(ZIP):
        with (
            suppress(zipfile.BadZipFile, NotImplementedError, ValueError),
            zipfile.ZipFile(path) as archive,
        ):
            return {part for name in archive.namelist() for part in name.split("/")[:2]}
    return set()
