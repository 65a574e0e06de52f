"""A file's content, whether it is plain or packed by gzip, bzip2, xz or Zstandard."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from ...sql.engine import scratch
from ...sql.engine.errors import CaptureError
from .. import limits

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_CHUNK_BYTES = 1 << 22
_HEAD_STEP_BYTES = 64  # a read that meets damage gives nothing


def plain_name(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


@contextmanager
def opened(path: Path) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """The unpacked content, and the raw file."""
    with open_without_name(path) as raw:
        yield xopen(raw, "rb", threads=0), raw


@contextmanager
def as_plain_file(path: Path) -> Iterator[Path]:
    """For a library that takes only a path."""
    with opened(path) as (content, raw):
        is_plain = content is raw
    if is_plain:
        yield path
        return
    with scratch.folder() as folder:
        with (folder / "unpacked").open("wb") as plain:
            plain.writelines(chunks_of(path))
        yield folder / "unpacked"


def open_without_name(path: Path) -> BinaryIO:
    """Opens it by descriptor, as xopen would choose a codec by the file's name and not its
    content."""
    return os.fdopen(os.open(path, os.O_RDONLY), "rb")


def is_packed(head: bytes) -> bool:
    raw = io.BytesIO(head)
    return xopen(raw, "rb", threads=0) is not raw


def start_of(raw: BinaryIO, size: int) -> bytes:
    """As much as can be unpacked, so that a damaged file is still known for what it is."""
    start = bytearray()
    with suppress(Exception):  # each codec has errors of its own
        content = xopen(raw, "rb", threads=0)
        while len(start) < size and (part := content.read1(_HEAD_STEP_BYTES)):  # type: ignore[attr-defined]
            start += part
    return bytes(start[:size])


def chunks_of(path: Path, progress: Callable[[float], None] = lambda _: None) -> Iterator[bytes]:
    size, unpacked = path.stat().st_size, 0
    with opened(path) as (content, raw):
        while chunk := _next_chunk(content):
            unpacked += len(chunk)
            limits.check_expansion(unpacked, size)
            progress(raw.tell() / size)
            yield chunk


def _next_chunk(content: BinaryIO) -> bytes:
    try:
        return bytes(content.read1(_CHUNK_BYTES))  # type: ignore[attr-defined]
    except EOFError as error:
        raise CaptureError("is truncated: its compressed stream ends early") from error
    except Exception as error:  # each codec has errors of its own
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise CaptureError(f"is damaged: it cannot be unpacked ({error})") from error
