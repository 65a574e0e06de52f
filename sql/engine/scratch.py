"""Scratch files that do not outlive their process for long, however it ends.

SIGTERM removes them at once. After a harder death, the next process to make a scratch folder in
the same place finds that nothing holds the old one's lock.
"""

import os
import shutil
import signal
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import OpledgerError, require_utf8

_PREFIX = "opledger-scratch-"
_LOCK = "in-use"
# Each scratch path with the pid that made it, so that a fork does not remove its parent's.
_held: dict[Path, int] = {}


@contextmanager
def folder() -> Iterator[Path]:
    """A new folder among the system's temporary files."""
    with ExitStack() as held:
        try:
            made = held.enter_context(
                _folder_in(Path(require_utf8(tempfile.gettempdir())), _PREFIX)
            )
        except OSError as error:
            raise OpledgerError(
                f"There is no room for scratch files: {error.strerror}. Free some disk, or set "
                "TMPDIR."
            ) from error
        yield made


@contextmanager
def draft_in(parent: Path) -> Iterator[Path]:
    """A hidden place for a file that is then renamed on the same disk."""
    with _folder_in(parent, "." + _PREFIX) as made:
        yield made / "draft"


@contextmanager
def removed_afterwards(*paths: Path) -> Iterator[None]:
    """Removes the paths at the end, or on SIGTERM unless the program has its own handler."""
    _held.update(dict.fromkeys(paths, os.getpid()))
    is_first = _replace_handler(signal.SIG_DFL, _terminate)
    try:
        yield
    finally:
        for path in paths:
            _remove(path)
            _held.pop(path, None)
        if is_first:
            _replace_handler(_terminate, signal.SIG_DFL)


@contextmanager
def _folder_in(parent: Path, prefix: str) -> Iterator[Path]:
    is_first = all(each.parent != parent for each in list(_held))
    while True:
        made = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        with removed_afterwards(made), ExitStack() as lock:
            # Until it is locked, another process may take it for abandoned.
            try:
                _lock(made, lock)
                is_ours = (made / _LOCK).exists()
            except sqlite3.Error as error:  # on a disk without locks, nothing is ever cleaned up
                is_ours = error.sqlite_errorcode != sqlite3.SQLITE_BUSY and made.exists()
            if is_ours:
                if is_first:
                    _remove_abandoned(parent, prefix, made.stat().st_uid)
                yield made
                return


def _lock(made: Path, until: ExitStack) -> None:
    """SQLite's locks hold between threads and machines too, and die with their process."""
    lock = sqlite3.connect(made / _LOCK, timeout=0, isolation_level=None, check_same_thread=False)
    until.callback(lock.close)
    lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")


def _remove_abandoned(parent: Path, prefix: str, user: int) -> None:
    for old in list(parent.glob(f"{prefix}*")):
        with suppress(OSError, sqlite3.Error), ExitStack() as lock:
            if old.lstat().st_uid == user and not old.is_symlink():
                _lock(old, lock)
                _remove(old)


def _replace_handler(old: object, new: Any) -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    if is_replaced := is_main and signal.getsignal(signal.SIGTERM) == old:
        signal.signal(signal.SIGTERM, new)
    return is_replaced


def _terminate(*_: object) -> None:
    for path in list(_held):
        if _held.get(path) == os.getpid():
            with suppress(OSError):  # renamed, so that other threads can add nothing to it
                _remove(path.rename(f"{path}-gone") if path.is_dir() else path)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)
    os._exit(128 + signal.SIGTERM)  # a container's first process is spared the signal


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
