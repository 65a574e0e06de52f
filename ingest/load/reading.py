"""Reads a capture's files into a stage, and names the file that fails."""

from collections.abc import Callable

from ...sql.engine.file_sets import FileSet
from ..find.captures import Capture
from ..readers.files import Progress
from ..stage import Stage

# The share of a capture's progress bar that decoding takes; the rest is the models and the copy.
_DECODE_SHARE = 0.5


def read_files(capture: Capture, digests: FileSet, stage: Stage, progress: Progress) -> None:
    for done, (file, (digest, packed_digest)) in enumerate(
        zip(capture.files + capture.copies, digests.read + digests.copies, strict=True)
    ):
        is_read = done < len(capture.files)
        with file.named_in_errors():
            if is_read:
                file.read(stage, _scaled(progress, done, len(capture.files)))
            row = {"name": file.name, "format": file.format.name, "size": file.path.stat().st_size}
            known_by = {"digest": digest, "packed_digest": packed_digest}
            stage.add_rows("_files", [{**row, **known_by, "is_read": is_read}])
    for file in capture.notes:
        with file.named_in_errors():
            file.read(stage, lambda _: None)
    for code, message in capture.warnings:
        stage.warn(code, message)


def _scaled(progress: Progress, done: int, total: int) -> Callable[[float], None]:
    return lambda fraction: progress(_DECODE_SHARE * (done + fraction) / total)
