"""Stores an exported run, which brings its own identity and statistics."""

from contextlib import closing
from pathlib import Path

from ...sql import scratch
from ...sql.connections import scratch_connection
from ...sql.errors import CaptureError
from ...sql.store.runs import Description, Run
from ..readers import exported
from ..readers.files import CaptureFile
from ..stage import MEMORY_LIMIT
from . import storing
from .identity import Identity
from .reading import blaming
from .rebuilding import bring_up_to_date, rebuild


def restore(path: Path, file: CaptureFile, description: Description) -> Run:
    with (
        blaming(file),
        scratch.folder() as folder,
        closing(
            scratch_connection(temp_directory=str(folder), memory_limit=MEMORY_LIMIT)
        ) as staged,
    ):
        run_id = exported.unpack(file, staged, folder)
        ((is_pruned, reader_version),) = staged.execute(
            "SELECT is_pruned, coalesce(reader_version, 1) FROM _runs"
        ).fetchall()
        if is_pruned and description.program is not None:
            raise CaptureError("has no events left, so its program cannot be changed")
        files = staged.execute("SELECT digest, is_read FROM _files").fetchall()
        read = [digest for digest, is_read in files if is_read]
        copies = [digest for digest, is_read in files if not is_read]
        identity = Identity(run_id, read, copies, reader_version, has_events=not is_pruned)
        (run,) = storing.store(path, staged, [identity], description)
    if description.program is not None:
        rebuild(path, run, description.program)
    elif run.status != "known":
        bring_up_to_date(path, [run])
    return run
