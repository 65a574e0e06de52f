"""Reads a capture's files into a stage, and names the file that fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb

from ...sql.errors import CaptureError
from ...sql.exhaustion import shortage
from ..find.captures import Capture
from ..readers.files import CaptureFile, Progress
from ..stage import Stage

# The share of a capture's progress bar that decoding takes; the rest is the models and the copy.
_DECODE_SHARE = 0.5


def read_files(capture: Capture, digests: list[str], stage: Stage, progress: Progress) -> None:
    for done, (file, digest) in enumerate(
        zip(capture.files + capture.copies, digests, strict=True)
    ):
        is_read = done < len(capture.files)
        with blaming(file):
            if is_read:
                file.read(stage, _scaled(progress, done, len(capture.files)))
            row = {"name": file.name, "format": file.format.name, "digest": digest}
            stage.add_rows(
                "_files", [{**row, "size": file.path.stat().st_size, "is_read": is_read}]
            )
    for code, message in capture.warnings:
        stage.warn(code, message)


@contextmanager
def blaming(file: CaptureFile) -> Iterator[None]:
    """Readers say what is wrong; this says with which file."""
    try:
        yield
    except CaptureError as error:
        raise CaptureError(f"{file.shown_as} {error}. Nothing was stored.") from error
    except (OSError, MemoryError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        cause = shortage(error) or f"{error}."
        raise CaptureError(
            f"{file.shown_as} could not be read: {cause} Nothing was stored."
        ) from error
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        raise CaptureError(
            f"{file.shown_as} holds impossible values: {error}. Nothing was stored."
        ) from error


def _scaled(progress: Progress, done: int, total: int) -> Callable[[float], None]:
    return lambda fraction: progress(_DECODE_SHARE * (done + fraction) / total)
