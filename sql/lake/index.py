"""A lake's index, and the notes that say which runs have changed since it was made.

The index only repeats what the manifests and the runs' files hold, so it can always be made again.
A writer leaves a note before it changes a manifest, and another after. Compaction takes away only
the second kind, so a reader knows of every change, even that of a writer that was killed.
"""

import json
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from ..engine import catalog
from .folder import Folder

# What is known of all runs at once: all that it takes to list them, to find one and to judge it.
INDEXED_TABLES = (
    *("_runs", "_summaries", "_step_times", "_programs", "_properties", "_files", "_hosts"),
    *("_reader_warnings", "_model_warnings"),
)
FILE_LIST = "_listed"
"""Where the other tables' files are: run_id, table_name, digest and format."""

_NOTE = re.compile(r"([0-9a-f]{16})\.(\d{1,12})\.[0-9a-f]{8}\.(begun|done)")
_EDITION = re.compile(r"\d{12}\.json")
_TOKEN = re.compile(r"[0-9a-f]{16}")
_LONGEST_WRITE_S = 86_400
_LONGEST_READ_S = 3_600


@dataclass(frozen=True)
class Index:
    number: int
    token: str
    format_version: int
    made_at: int

    @classmethod
    def after(cls, number: int) -> "Index":
        return cls(number + 1, secrets.token_hex(8), catalog.format_version(), int(time.time()))

    @property
    def folder(self) -> str:
        return f"data/index/{self.token}"

    def file(self, table: str) -> str:
        return f"{self.folder}/{table.removeprefix('_')}.parquet"


@contextmanager
def noting(folder: Folder, run_id: str) -> Iterator[None]:
    """Goes around each change to a run's manifest."""
    note = f"changes/{run_id}.{int(time.time())}.{secrets.token_hex(4)}"
    folder.write(f"{note}.begun", b"")
    yield
    folder.write(f"{note}.done", b"")
    folder.remove(f"{note}.begun")


def notes(folder: Folder) -> list[str]:
    """List these before reading the index, as compaction publishes an index and then deletes its
    notes."""
    return sorted(filter(_NOTE.fullmatch, folder.listing("changes")))


def runs_in(listed: Iterable[str]) -> list[str]:
    return sorted({note[:16] for note in listed})


def editions(folder: Folder) -> list[int]:
    return sorted(int(name[:12]) for name in folder.listing("index") if _EDITION.fullmatch(name))


def read(folder: Folder, number: int) -> Index | None:
    """None if it is damaged. The manifests are then read, until compaction makes the next."""
    try:
        found = Index(**json.loads(folder.read(_edition_name(number)) or b""))
        is_sound = _TOKEN.fullmatch(found.token) and found.made_at > 0 < found.format_version
    except (ValueError, TypeError):
        return None
    return found if is_sound and found.format_version <= catalog.format_version() else None


def publish(folder: Folder, new: Index, absorbed: Iterable[str]) -> bool:
    """Makes it the index, unless another writer has taken its number. Its files must be in
    place."""
    content = json.dumps(asdict(new)).encode()
    folder.write(_edition_name(new.number), content)
    if folder.read(_edition_name(new.number)) != content:
        folder.remove_tree(new.folder)
        return False
    for note in absorbed:
        if note.endswith("done") or int(note.split(".")[1]) < time.time() - _LONGEST_WRITE_S:
            folder.remove(f"changes/{note}")
    _drop_unread_editions(folder)
    return True


def folders(folder: Folder) -> list[str]:
    """The folders of every index, even one that was never published."""
    return [f"data/index/{token}" for token in folder.listing("data/index")]


def _drop_unread_editions(folder: Folder) -> None:
    is_unread = False
    for number in reversed(editions(folder)):
        edition = read(folder, number)
        if is_unread:
            if edition:
                folder.remove_tree(edition.folder)
            folder.remove(_edition_name(number))
        elif edition:
            is_unread = edition.made_at < time.time() - _LONGEST_READ_S


def _edition_name(number: int) -> str:
    return f"index/{number:012d}.json"
