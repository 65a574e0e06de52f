"""Stores an exported run, which brings its own identity and statistics."""

from contextlib import closing
from pathlib import Path

from ...sql.connections import scratch_connection
from ...sql.errors import CaptureError
from ...sql.store.runs import Description, Run
from ..readers import exported
from ..readers.files import CaptureFile
from ..stage import MEMORY_LIMIT, scratch_folder
from . import storing
from .identity import Identity
from .reading import blaming
from .rebuilding import rebuild


def restore(path: Path, file: CaptureFile, description: Description) -> Run:
    with (
        blaming(file),
        scratch_folder() as folder,
        closing(scratch_connection(temp_directory=folder, memory_limit=MEMORY_LIMIT)) as scratch,
    ):
        run_id = exported.unpack(file, scratch, Path(folder))
        is_pruned = scratch.execute("FROM _runs WHERE is_pruned").fetchall()
        if is_pruned and description.program is not None:
            raise CaptureError("has no events left, so its program cannot be changed")
        files = scratch.execute("SELECT digest, is_read FROM _files").fetchall()
        read = [digest for digest, is_read in files if is_read]
        copies = [digest for digest, is_read in files if not is_read]
        (run,) = storing.store(path, scratch, [Identity(run_id, read, copies)], description)
    if description.program is not None:
        rebuild(path, run, description.program)
    return run
