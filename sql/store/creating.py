"""Makes a new warehouse file, which is never seen half made."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from ..connections import Connection, scratch_connection, transaction
from ..errors import WarehouseError
from .attaching import attached
from .locking import locked
from .migrations import migrate, store_views

# The newest storage format that DuckDB 1.5 reads.
NEW_FILE_OPTIONS = "STORAGE_VERSION 'v1.4.0'"


def create(connection: Connection, path: Path) -> None:
    _forget_log(path)
    with replacing(path) as draft, attached(connection, draft, NEW_FILE_OPTIONS):
        with transaction(connection):
            migrate(connection, 0)
            store_views(connection)
        connection.execute("CHECKPOINT warehouse")


@contextmanager
def in_background(path: Path, scratch: Path) -> Iterator[Callable[[], None]]:
    """Builds a missing warehouse while the block runs. Yields the call that puts it in place."""
    if path.exists():
        yield lambda: None
        return
    draft = scratch / "empty.duckdb"

    def build() -> None:
        with closing(scratch_connection()) as connection:
            create(connection, draft)

    def put_in_place() -> None:
        with suppress(OSError, duckdb.Error, WarehouseError):  # writing will say what is wrong
            built.result()
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path, exclusive=True):
                if not path.exists():
                    _forget_log(path)
                    with replacing(path) as new, new.open("wb") as file:
                        file.write(draft.read_bytes())
                        file.flush()
                        os.fsync(file.fileno())

    with ThreadPoolExecutor(1) as worker:
        built = worker.submit(build)
        yield put_in_place


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to build under another name and then rename, so that none is seen half made."""
    draft = path.with_name(path.name + ".new")
    leftovers = (draft, draft.with_name(draft.name + ".wal"))
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)


def _forget_log(path: Path) -> None:
    path.with_name(path.name + ".wal").unlink(missing_ok=True)  # of a warehouse since deleted
