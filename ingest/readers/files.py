"""A file of a known format, as a reader gets it."""

import hashlib
import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from types import ModuleType

import duckdb

from ...sql.engine.errors import CaptureError
from ...sql.engine.exhaustion import shortage
from ...sql.engine.file_sets import Digests
from ..stage import Stage, storable
from .outline import Outline
from .unpacking import chunks_of, plain_name

Progress = Callable[[float], None]


class Role(Enum):
    CAPTURE = auto()  # one host's timeline, whole
    TRACE = auto()  # one host's timeline, read only if there is no CAPTURE of it
    GPU_TRACE = auto()  # the timeline of any processes on one machine
    REPORT = auto()  # a run by itself
    EXPORT = auto()  # a run by itself, which brings its identity
    NOTES = auto()  # what was measured beside a capture


@dataclass(frozen=True)
class Format:
    name: str
    role: Role
    module: str
    """Under opledger.ingest.readers, with a function `read(file, stage, progress)`. A timeline's
    also has `outline(file)`."""
    signature: bytes | str = b"(?!)"
    """A pattern for the start of the unpacked file: of its bytes, or of its text."""
    suffixes: tuple[str, ...] = ()
    """A file so named is reported if it cannot be read. Other unknown files are passed over."""
    holds: str | None = None
    """One of its tables or members, if its start does not tell."""

    def load(self) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.module}")


@dataclass(frozen=True)
class CaptureFile:
    path: Path
    format: Format
    shown_as: str
    """Where the user has the file, which for a download or an archive's member is not `path`."""
    is_packed: bool = False
    rank: int | None = None
    """The number, in its job, of the process that wrote it."""
    originals: frozenset[Path] = frozenset()
    """If it is a copy, the files that are read in its place."""
    outline: Outline = field(default=Outline(), compare=False)
    """Blank, unless it had to be told from other timelines."""

    @property
    def name(self) -> str:
        return storable(Path(self.shown_as).name)

    @property
    def host(self) -> str:
        return stem(self.name)

    def chunks(self, progress: Progress = lambda _: None) -> Iterator[bytes]:
        return chunks_of(self.path, progress)

    def packed_digest(self) -> str:
        with self.path.open("rb") as handle:
            return hashlib.file_digest(handle, "sha256").hexdigest()

    def digests(self) -> Digests:
        packed = self.packed_digest()
        if self.is_packed:
            with suppress(CaptureError):  # if it is read, its reader will say what is wrong
                content = hashlib.sha256()
                for chunk in self.chunks():
                    content.update(chunk)
                return Digests(content.hexdigest(), packed)
        return Digests(packed, packed)

    def read(self, stage: Stage, progress: Progress) -> None:
        self.format.load().read(self, stage, progress)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Adds the file's name to any error that a reader raises."""
        try:
            yield
        except CaptureError as error:
            raise CaptureError(f"{self.shown_as} {error}. It was not stored.") from error
        except (OSError, MemoryError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = shortage(error) or f"{error}."
            raise CaptureError(
                f"{self.shown_as} could not be read: {cause} It was not stored."
            ) from error
        except (duckdb.DataError, duckdb.InvalidInputException) as error:
            raise CaptureError(
                f"{self.shown_as} holds impossible values: {error}. It was not stored."
            ) from error


def stem(name: str) -> str:
    """`host0` for host0.xplane.pb, host0.trace.json.gz or host0.csv."""
    suffix = (
        r"(\.(xplane|xspace|pt\.trace|trace))?"
        r"\.(pb|riegeli|json|csv|txt|opledger|mlperf|zip|tar|tgz|sqlite|db|nsys-rep|qdrep)"
    )
    return re.sub(rf"{suffix}$", "", plain_name(name), count=1) or name
