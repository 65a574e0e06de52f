"""Stores an exported run, which brings its own identity and statistics."""

from contextlib import closing
from pathlib import Path

from ...sql import warehouse
from ...sql.engine import scratch
from ...sql.engine.connections import spilling_connection
from ...sql.engine.errors import CaptureError
from ...sql.engine.file_sets import FileSet
from ...sql.engine.queries import Query, fetch
from ...sql.store.runs import Description, Run
from ..readers import exported
from ..readers.files import CaptureFile
from . import storing
from .identity import Identity
from .matching import RelatedRuns, Restore
from .rebuilding import apply_program


def restore(path: Path, file: CaptureFile, description: Description, to_restore: Restore) -> Run:
    with (
        file.named_in_errors(),
        scratch.folder() as folder,
        closing(spilling_connection(folder)) as staged,
    ):
        run_id = exported.unpack(file, staged, folder)
        ((name, is_pruned, reader_version),) = staged.execute(
            "SELECT name, is_pruned, coalesce(reader_version, 1) FROM _runs"
        ).fetchall()
        if is_pruned and description.program is not None:
            raise CaptureError("has no events left, so its program cannot be changed")
        files = FileSet.of(fetch(staged, Query("FROM _files")).records())
        identity = Identity(run_id, files, reader_version, has_events=not is_pruned)
        if path.exists():
            with warehouse.reading(path) as connection:
                related = RelatedRuns(connection, [identity], to_restore)
            if related.match(identity) is None and related.was_removed(identity):
                return Run(run_id, name, "removed")
        if description.program is not None:  # rebuilt as it is stored, before any pruning
            staged.execute(
                "UPDATE _runs SET given_program = nullif(?, ''), model_version = 0",
                [description.program],
            )
        (run,) = storing.store(path, staged, [identity], description, to_restore)
    apply_program(path, [run], description.program)
    return run
