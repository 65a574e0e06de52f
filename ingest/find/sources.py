"""Turns what the user named into local files: walks folders, downloads, and unpacks archives."""

import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...sql.errors import CaptureError
from ..readers import GZIP_MAGIC, HEAD_BYTES, claimed_by, recognise

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")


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

    def head(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                return file.read(HEAD_BYTES)
        except OSError as error:
            raise CaptureError(f"{self.shown_as} cannot be read: {error.strerror}.") from error


def is_remote(location: str) -> bool:
    return bool(_URL.match(location))


def gunzipped(head: bytes) -> bytes:
    if not head.startswith(GZIP_MAGIC):
        return head
    # Without its checksum, a small file is still known for what it is, and then found damaged.
    for part in (head, head[:-8]):
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(part, HEAD_BYTES)
    return head


def is_wanted(shown_as: str, head: bytes) -> bool:
    """Whether a file that was merely found is worth a closer look."""
    return claimed_by(shown_as) is not None or recognise(gunzipped(head)) is not None


def scratch_file(scratch: Path) -> Path:
    """A new empty file. Names from archives and servers never reach the disk."""
    descriptor, name = tempfile.mkstemp(dir=scratch)
    os.close(descriptor)
    return Path(name)


def gather(locations: Iterable[str | Source], scratch: Path) -> Iterator[Source | CaptureError]:
    for location in locations:
        try:
            found = [
                inner for each in _files_at(location, scratch) for inner in _opened(each, scratch)
            ]
        except CaptureError as error:
            yield error
            continue
        yield from found
        if not found:
            shown = location if isinstance(location, str) else location.shown_as
            yield CaptureError(f"{shown} holds no profile that opledger reads.")


def walk(root: Path) -> Iterator[Path]:
    """The regular files under a folder, following links but never in circles."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def wanted_among(paths: Iterable[Path]) -> Iterator[Source]:
    for path in paths:
        source = Source(path, str(path))
        try:
            head = source.head()
        except CaptureError:
            head = b""  # reported later, if its name says that it is a profile
        if is_wanted(source.shown_as, head):
            yield source


def _files_at(location: str | Source, scratch: Path) -> Iterable[Source]:
    if isinstance(location, Source):
        return [location]
    if is_remote(location):
        from . import remote

        return remote.download(location, scratch)
    path = Path(location)
    if path.is_dir():
        return wanted_among(walk(path))
    if not path.is_file():
        raise CaptureError(
            f"{path} {'is not a regular file' if path.exists() else 'does not exist'}."
        )
    return [Source(path, str(path), is_named=True)]


def _opened(source: Source, scratch: Path) -> Iterable[Source]:
    if source.is_named and recognise(head := gunzipped(source.head())) is None:
        from . import archives

        if archives.is_archive(head):
            return archives.unpack(source, scratch)
    return [source]
