"""Reads a Riegeli/records file whose records are consecutive XSpaces of one host."""

import struct
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ....sql.engine.errors import CaptureError
from ... import limits
from ...stage import Stage
from ..files import CaptureFile, Progress
from ..outline import Outline
from . import outlining
from .reader import HostReader, outline_space, with_line_starts

# A record is a protobuf message, so under 2 GiB, and a chunk is closed once it passes 1 MiB.
MAX_CHUNK_BYTES = 4 << 30

_BLOCK_BYTES, _BLOCK_HEADER_BYTES = 1 << 16, 24
_CHUNK_HEADER = struct.Struct("<8xQ8xQQ")
_WITHOUT_RECORDS = b"smp"  # signature, metadata, padding
_CODECS = {ord("b"): "brotli", ord("z"): "zstd", ord("s"): "snappy"}


def read(file: CaptureFile, stage: Stage, progress: Progress) -> None:
    reader = HostReader(stage, file)
    for space in _spaces(file, progress):
        reader.read_space(np.frombuffer(space, np.uint8), lambda _: None)


def outline(file: CaptureFile) -> Outline:
    """By its first space, which is where the reader finds the host and the start."""
    return outline_space(np.frombuffer(next(_spaces(file)), np.uint8))


def has_slices(file: CaptureFile, starts_ps: dict[int, int]) -> bool:
    return outlining.has_most_slices(map(with_line_starts, _spaces(file)), starts_ps)


def _spaces(file: CaptureFile, progress: Progress = lambda _: None) -> Iterator[memoryview]:
    records = filter(None, _records(_Blocks(file.chunks(progress)), file.path.stat().st_size))
    if (first := next(records, None)) is None:
        raise CaptureError("holds no records. Wait until the profiler has finished writing")
    return chain([first], records)


class _Blocks:
    """The file's bytes without the header that begins each block."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = memoryview(b"")
        self.position = 0

    def has_more(self) -> bool:
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        return bool(self._piece)

    def read(self, size: int) -> memoryview:
        data = bytearray()
        while len(data) < size:
            if not self.has_more():
                raise CaptureError(
                    f"is truncated: it ends at byte {self.position:,}, inside a chunk. Copy it "
                    "again, or wait until the profiler has finished writing"
                )
            offset = self.position % _BLOCK_BYTES
            if offset < _BLOCK_HEADER_BYTES:
                part = self._piece[: _BLOCK_HEADER_BYTES - offset]
            else:
                part = self._piece[: min(size - len(data), _BLOCK_BYTES - offset)]
                data += part
            self._piece = self._piece[len(part) :]
            self.position += len(part)
        return memoryview(data).toreadonly()


def _records(blocks: _Blocks, file_size: int) -> Iterator[memoryview]:
    unpacked = 0
    while blocks.has_more():
        start = blocks.position
        size, type_and_count, decoded_size = _CHUNK_HEADER.unpack(blocks.read(_CHUNK_HEADER.size))
        count, chunk_type = divmod(type_and_count, 256)
        limits.check_size(max(size, decoded_size), MAX_CHUNK_BYTES)
        data = blocks.read(size)
        while blocks.position < start + count:  # a chunk is padded to a byte for each record
            blocks.read(1)
        if chunk_type in _WITHOUT_RECORDS:
            continue
        if chunk_type == ord("t"):
            raise CaptureError("has transposed Riegeli chunks, which opledger cannot read")
        unpacked += decoded_size
        limits.check_expansion(unpacked, file_size)
        try:
            if chunk_type != ord("r") or not data:
                raise ValueError("its type is unknown")
            records = _split(data, count, decoded_size)
        except (ValueError, OSError) as error:
            raise CaptureError(f"is damaged in the chunk at byte {start:,}: {error}") from error
        yield from records


def _split(data: memoryview, count: int, decoded_size: int) -> list[memoryview]:
    length, rest = _varint(data[1:])
    sizes = _unpack(data[0], rest[:length], 10 * count)
    values = _unpack(data[0], rest[length:], decoded_size)
    records: list[memoryview] = []
    end = 0
    while sizes and len(records) <= count:
        size, sizes = _varint(sizes)
        records.append(values[end : end + size])
        end += size
    if len(records) != count or not end == len(values) == decoded_size:
        raise ValueError("the sizes of its records do not add up")
    return records


def _unpack(compression: int, block: memoryview, most: int) -> memoryview:
    import pyarrow as pa

    if not compression:
        return block
    if compression not in _CODECS:
        raise ValueError("its compression is unknown")
    codec = _CODECS[compression]
    size, packed = _varint(block)
    if size > most:
        raise ValueError("it is larger than its header says")
    if codec == "snappy":
        is_whole = _varint(packed)[0] == size
        data = pa.decompress(packed, size, codec, asbytes=True) if is_whole else b""
    else:
        # Unlike decompress(), a stream tells how much it really held.
        data = pa.CompressedInputStream(pa.BufferReader(packed), codec).read(size + 1)
    if len(data) != size:
        raise ValueError("it does not unpack to the size that it states")
    return memoryview(data)


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for place, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, data[place + 1 :]
    raise ValueError("a size is malformed")
