"""A run is known by its files' content, wherever they come from."""

import hashlib
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...sql.engine import catalog
from ...sql.engine.file_sets import Digests, FileSet
from ...sql.engine.machine import cores
from ..find.captures import Capture
from ..readers.files import CaptureFile


@dataclass(frozen=True)
class Identity:
    """The id that a capture gets as a new run, and the facts that decide if it improves a stored
    one."""

    run_id: str
    files: FileSet = field(default_factory=FileSet)
    reader_version: int = field(default_factory=lambda: catalog.READER_VERSION)
    has_events: bool = True

    @classmethod
    def of(cls, files: FileSet) -> "Identity":
        return cls(_short_hash("".join(sorted(file.content for file in files.read))), files)


def identify(capture: Capture, *, is_small: bool = False) -> Identity:
    """Hashes the capture's files: in threads, unless it is so small that starting them costs
    more."""
    with ThreadPoolExecutor(cores()) as workers:
        files = capture.files + capture.copies
        hashing = map(digests_of, files) if is_small else workers.map(digests_of, files)
        capture.files[0].format.load()  # imported while the files are hashed
        digests = tuple(hashing)
    return Identity.of(FileSet(digests[: len(capture.files)], digests[len(capture.files) :]))


def digests_of(file: CaptureFile) -> Digests:
    with file.named_in_errors():
        return file.digests()


def unused_id(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or another id if it is taken, as an older release may have used it for other
    content."""
    while wanted in taken:
        wanted = _short_hash(wanted)
    return wanted


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
