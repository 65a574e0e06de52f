"""Unpacks the profiles in a zip or tar archive, and nothing else."""

import os
import posixpath
import tarfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from ...sql.engine.errors import CaptureError
from .. import limits
from ..readers import unpacking
from ..readers.containers import ZIP
from ..readers.formats import HEAD_BYTES
from .sources import Source, is_worth_copying, scratch_file

# A member's name, modification time and content.
_Member = tuple[str, float, IO[bytes]]


def is_archive(source: Source) -> bool:
    """Only a file that the user named is unpacked, and not one found in a folder."""
    if not source.is_named or source.format:
        return False
    start = source.start()
    return start.startswith(ZIP) or start[257:262] == b"ustar"


def unpack(archive: Source, scratch: Path) -> list[Source]:
    members = _zip_members if archive.start().startswith(ZIP) else _tar_members
    packed, unpacked, found = archive.path.stat().st_size, 0, {}
    try:
        limits.check_size(packed)
        for name, modified, content in members(archive.path):
            shown_as = f"{archive.shown_as}/{posixpath.normpath('/' + name).lstrip('/')}"
            chunk = content.read(HEAD_BYTES)
            is_finder_data = "__MACOSX/" in name or posixpath.basename(name).startswith("._")
            if is_finder_data or not is_worth_copying(shown_as, chunk):
                continue
            path = scratch_file(scratch)
            with path.open("wb") as file:
                while chunk:
                    unpacked += file.write(chunk)
                    limits.check_expansion(unpacked, packed)
                    chunk = content.read(1 << 20)
            with suppress(OverflowError, ValueError):
                os.utime(path, (modified, modified))
            found[shown_as] = Source(path, shown_as)
    except CaptureError as error:
        raise CaptureError(f"{archive.shown_as} {error}. It was not stored.") from error
    except Exception as error:  # each codec has errors of its own
        raise CaptureError(
            f"{archive.shown_as} cannot be unpacked: {error}. It was not stored."
        ) from error
    return list(found.values())


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        _check_count(len(archive.infolist()))
        for member in archive.infolist():
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, time.mktime((*member.date_time, 0, 0, -1)), content


def _tar_members(path: Path) -> Iterator[_Member]:
    with unpacking.opened(path) as (tar, _), tarfile.open(fileobj=tar, mode="r:") as archive:
        for count, member in enumerate(archive, 1):
            _check_count(count)
            # Even a member that is passed over has to be decompressed.
            limits.check_expansion(member.offset_data + member.size, path.stat().st_size)
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, member.mtime, content
        _check_end(archive, path.stat().st_size)


def _check_end(archive: tarfile.TarFile, packed: int) -> None:
    """Reads to the end of the file, as tarfile mistakes a bad header for the end, and stops before
    a compressed stream's checksum."""
    stream = cast(IO[bytes], archive.fileobj)
    if stream.tell() != archive.offset + tarfile.BLOCKSIZE:
        raise tarfile.ReadError("it is truncated")
    while chunk := stream.read(1 << 20):
        limits.check_expansion(stream.tell(), packed)
        if chunk.strip(b"\0"):
            raise tarfile.ReadError(f"the header at byte {archive.offset:,} is damaged")


def _check_count(members: int) -> None:
    if members > limits.MAX_ARCHIVE_MEMBERS:
        raise CaptureError(f"has over {limits.MAX_ARCHIVE_MEMBERS:,} members, which is the limit")
