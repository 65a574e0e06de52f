"""DuckDB's write-ahead log. Our writes keep no data there, but a checkpoint still notes its start
in it, and other programs leave their commits there if they die."""

import os
import shutil
from pathlib import Path

from ..engine import scratch, sharing


def log_of(path: Path) -> Path:
    """DuckDB takes a `?` for the start of a URL's query, even in a folder's name."""
    before, mark, after = str(path).partition("?")
    return Path(f"{before}.wal{mark}{after}")


def has_log(path: Path) -> bool:
    return log_of(path).exists() and log_of(path).stat().st_size > 0


def create_folders(path: Path) -> None:
    for folder in log_of(path).parents[::-1]:
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            sharing.share(folder, like=path.parent)


def belongs_to_another_user(path: Path) -> bool:
    return log_of(path).exists() and not os.access(log_of(path), os.W_OK)


def adopt(path: Path) -> None:
    """Swaps the log of a team mate's killed process for a copy that all can write."""
    with scratch.draft_in(log_of(path).parent) as draft:
        with log_of(path).open("rb") as log, draft.open("wb") as copy:
            shutil.copyfileobj(log, copy)
            copy.flush()
            os.fsync(copy.fileno())
        sharing.share(draft, like=path)
        draft.replace(log_of(path))
