"""Local files that may be profiles."""

import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...sql.engine import open_files
from ...sql.engine.errors import CaptureError
from ..readers import containers, formats, unpacking
from ..readers.files import Format
from ..readers.formats import HEAD_BYTES, claimed_by, is_open_json, recognise, recognise_json

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")
# An empty or truncated file with such a name is reported, and not skipped.
_MAYBE_A_TRACE = re.compile(r"(?i)(trace|prof|rank)[^/]*\.json(\.\w+)?$")
_MAYBE_A_DATABASE = re.compile(r"(\.sqlite|_results\.db)(\.\w+)?$")


@dataclass(frozen=True)
class Source:
    path: Path
    shown_as: str
    is_named: bool = False
    """The user named this very file, so it is an error if it is no profile."""

    @property
    def folder(self) -> str:
        """Equal for the files of one folder, however it was spelt."""
        is_in_place = self.shown_as == str(self.path)
        return str(self.path.parent.resolve()) if is_in_place else self.shown_as.rpartition("/")[0]

    @property
    def name(self) -> str:
        return Path(self.shown_as).name

    @cached_property
    def is_packed(self) -> bool:
        return unpacking.is_packed(self._head())

    def start(self) -> bytes:
        """The first bytes of its content, unpacked."""
        if not self.is_packed:
            return self._head()
        with unpacking.open_without_name(self.path) as raw:
            return unpacking.start_of(raw, HEAD_BYTES)

    @cached_property
    def format(self) -> Format | None:
        """What its content says that it is."""
        start = self.start()
        if (found := recognise(start)) is None and is_open_json(start):
            with suppress(CaptureError, OSError):
                return recognise_json(unpacking.chunks_of(self.path))
        with suppress(CaptureError, OSError):
            return found or formats.recognise_container(containers.names_in(self.path, start))
        return None

    def refusal(self) -> str | None:
        """Why opledger does not read it, if it is a known file of another tool. Raises CaptureError
        for a damaged database."""
        start = self.start()
        names = containers.names_in(self.path, start)
        foreign = formats.recognise_foreign(start, self.shown_as, names)
        if not foreign and start.startswith(containers.SQLITE):
            return "is a SQLite database, but neither an Nsight Systems export nor rocprofv3's"
        return foreign and foreign.refusal

    @property
    def is_wanted(self) -> bool:
        """Whether it is a profile, or must be reported if it is not."""
        try:
            if self.is_named or claimed_by(self.shown_as) or self.format:
                return True
            if _MAYBE_A_DATABASE.search(self.name):
                return self._is_damaged_database()
            return bool(_MAYBE_A_TRACE.search(self.name)) and self.breaks_off()
        except CaptureError:
            return False

    def _is_damaged_database(self) -> bool:
        try:
            self.refusal()
        except CaptureError:
            return True
        return False

    def breaks_off(self) -> bool:
        """Whether it ends before it says what it is."""
        start = self.start()
        return not start or (len(start) < HEAD_BYTES and is_open_json(start))

    def _head(self) -> bytes:
        try:
            return open_files.head(self.path, HEAD_BYTES)
        except OSError as error:
            raise CaptureError(f"{self.shown_as} cannot be read: {error.strerror}.") from error


def is_remote(location: str) -> bool:
    return bool(_URL.match(location))


def is_worth_copying(shown_as: str, head: bytes) -> bool:
    """Whether a file that was found in an archive or on a server may be wanted."""
    start = unpacking.start_of(io.BytesIO(head), HEAD_BYTES)
    if not start:  # bzip2's first block may be longer than the head
        return bool(head or claimed_by(shown_as) or _MAYBE_A_TRACE.search(shown_as))
    is_known = claimed_by(shown_as) or recognise(start) or start.startswith(containers.SQLITE)
    return bool(is_known) or is_open_json(start)


def wanted_among(paths: Iterable[Path]) -> Iterator[Source]:
    return (source for path in paths if (source := Source(path, str(path))).is_wanted)


def scratch_file(scratch: Path) -> Path:
    """A new empty file. Names from archives and servers never reach the disk."""
    descriptor, name = tempfile.mkstemp(dir=scratch)
    os.close(descriptor)
    return Path(name)


def walk(root: Path) -> Iterator[Path]:
    """The regular files under a folder, following links but not in cycles."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))
