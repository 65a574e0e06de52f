"""A file of a known format, as a reader gets it."""

import gzip
import importlib
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from types import ModuleType

from ...sql.errors import CaptureError
from .. import limits
from ..stage import Stage, storable

Progress = Callable[[float], None]
GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22


class Role(Enum):
    CAPTURE = auto()  # one host's timeline, whole
    TRACE = auto()  # one host's timeline, read only if there is no CAPTURE of it
    REPORT = auto()  # a run by itself
    EXPORT = auto()  # a run by itself, which brings its identity


@dataclass(frozen=True)
class Format:
    name: str
    role: Role
    module: str
    """Under opledger.ingest.readers, with a function `read(file, stage, progress)`."""
    signature: bytes | str
    """A pattern for the start of the gunzipped file: of its bytes, or of its text."""
    suffixes: tuple[str, ...] = ()
    """A file so named is reported if it cannot be read. Other unknown files are passed over."""

    def load(self) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.module}")


@dataclass(frozen=True)
class CaptureFile:
    path: Path
    format: Format
    shown_as: str
    """Where the user has the file, which for a download or an archive's member is not `path`."""
    is_gzipped: bool = False
    rank: int | None = None
    """The number, in its job, of the process that wrote it."""
    process: str | None = None
    """What tells that process from the others in its folder, if the file's name does not."""

    @property
    def name(self) -> str:
        return storable(Path(self.shown_as).name)

    @property
    def host(self) -> str:
        return stem(self.name)

    def chunks(self, progress: Progress = lambda _: None) -> Iterator[bytes]:
        return chunks_of(self.path, self.is_gzipped, progress)

    def read(self, stage: Stage, progress: Progress) -> None:
        self.format.load().read(self, stage, progress)


def chunks_of(path: Path, is_gzipped: bool, progress: Progress = lambda _: None) -> Iterator[bytes]:
    """The content, gunzipped if need be, in pieces."""
    size, unpacked = path.stat().st_size, 0
    with path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if is_gzipped else raw
        try:
            while chunk := stream.read1(_CHUNK_BYTES):
                unpacked += len(chunk)
                limits.check_expansion(unpacked, size)
                progress(raw.tell() / size)
                yield chunk
        except EOFError as error:
            raise CaptureError("is truncated: its gzip stream ends early") from error
        except (gzip.BadGzipFile, zlib.error) as error:
            raise CaptureError(f"is damaged: it cannot be gunzipped ({error})") from error


def stem(name: str) -> str:
    """`host0` for host0.xplane.pb, host0.trace.json.gz or host0.csv."""
    suffix = r"(\.(xplane|xspace|pt\.trace|trace))?\.(pb|riegeli|json|csv|txt|opledger|mlperf|zip|tar|tgz)"
    return re.sub(rf"({suffix})?(\.(gz|bz2|xz))?$", "", name, count=1) or name
