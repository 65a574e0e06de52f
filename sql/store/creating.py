"""Makes a new warehouse file, which is never seen half made."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from ..engine import catalog, scratch, user_cache
from ..engine.connections import Connection, scratch_connection, transaction
from ..engine.errors import WarehouseError, require_utf8
from . import logs
from .attaching import WRITING, attached
from .locking import locked
from .migrations import migrate, store_views

# The newest storage format that DuckDB 1.5 reads. Each table takes a block at least, so DuckDB's
# own size for them, four times this, would make a small run take 5 MB more.
NEW_FILE_OPTIONS = f"{WRITING}, STORAGE_VERSION 'v1.4.0', BLOCK_SIZE 65536"


def create(connection: Connection, path: Path) -> None:
    with _created_atomically(path) as draft, attached(connection, draft, NEW_FILE_OPTIONS):
        with transaction(connection):
            migrate(connection, 0)
            store_views(connection)
        connection.execute("CHECKPOINT warehouse")


@contextmanager
def in_background(path: Path, folder: Path) -> Iterator[Callable[[], None]]:
    """Builds a missing warehouse while the block runs. Yields the call that puts it in place."""
    if path.exists():
        yield lambda: None
        return

    def put_in_place() -> None:
        with suppress(OSError, duckdb.Error, WarehouseError):  # writing will say what is wrong
            content = built.result()
            require_utf8(str(path), WarehouseError)
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path, exclusive=True):
                if not path.exists():
                    with _created_atomically(path) as new, new.open("wb") as file:
                        file.write(content)
                        file.flush()
                        os.fsync(file.fileno())

    with ThreadPoolExecutor(1) as worker:
        built = worker.submit(_empty_warehouse, folder)
        yield put_in_place


def _empty_warehouse(folder: Path) -> bytes:
    """Binding every view takes about as long as a small capture's models, so the file is kept."""
    scripts = catalog.scripts("schema").values()
    made_of = (duckdb.__version__, NEW_FILE_OPTIONS, catalog.views_digest(), *scripts)
    kept = user_cache.place_for("empty-warehouse", str(catalog.VIEWS_VERSION), *made_of)
    if (content := user_cache.read(kept)) is None:
        with closing(scratch_connection()) as connection:
            create(connection, folder / "empty.duckdb")
        content = (folder / "empty.duckdb").read_bytes()
        user_cache.write(kept, content)
    return content


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where the holder of the exclusive lock builds the file that will take this one's place."""
    remove_drafts(path)
    logs.create_folders(path)
    with scratch.removed_afterwards(*_drafts(path)):
        yield _drafts(path)[0]


def spare_name(path: Path) -> Path:
    """A path for a hard link to the file, which is cleaned up with the drafts."""
    return _drafts(path)[1]


def remove_drafts(path: Path) -> None:
    """Removes the draft of a process that was killed."""
    for leftover in _drafts(path):
        with suppress(OSError):
            leftover.unlink()


def _drafts(path: Path) -> list[Path]:
    draft = path.with_name(path.name + ".new")
    return [draft, draft.with_name(draft.name + ".link"), logs.log_of(draft)]


@contextmanager
def _created_atomically(path: Path) -> Iterator[Path]:
    logs.log_of(path).unlink(missing_ok=True)  # of a warehouse since deleted
    with drafting(path) as draft:
        yield draft
        draft.replace(path)
