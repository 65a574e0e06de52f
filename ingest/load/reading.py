"""Reads a capture's files into a stage, and names the file that fails."""

from bisect import bisect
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
    first_hosts = []
    for done, (file, digest) in enumerate(
        zip(capture.files + capture.copies, digests, strict=True)
    ):
        is_read = done < len(capture.files)
        with blaming(file):
            if is_read:
                first_hosts.append(stage.reserve("host_id", 0))
                file.read(stage, _scaled(progress, done, len(capture.files)))
            row = {"name": file.name, "format": file.format.name, "digest": digest}
            stage.add_rows(
                "_files", [{**row, "size": file.path.stat().st_size, "is_read": is_read}]
            )
    if len(capture.files) > 1:
        _refuse_two_platforms(capture, first_hosts, stage)
    for code, message in capture.warnings:
        stage.warn(code, message)


def _refuse_two_platforms(capture: Capture, first_hosts: list[int], stage: Stage) -> None:
    """No job spans TPUs and GPUs, and a mean over both would describe neither."""
    with blaming(capture.files[0]):
        stage.flush()
    hosts = stage.connection.execute(
        "SELECT name[9:11], min(host_id) FROM _planes "
        "WHERE run_id = ? AND regexp_matches(name, '^/device:[TG]PU:') GROUP BY 1",
        [stage.run_id],
    ).fetchall()
    files = {kind: capture.files[bisect(first_hosts, host) - 1].shown_as for kind, host in hosts}
    if len(set(files.values())) > 1:
        raise CaptureError(
            f"{files['TPU']} is from a TPU and {files['GPU']} from a GPU, so they are not one "
            "capture. Store them one at a time. Nothing was stored."
        )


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
