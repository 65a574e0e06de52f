"""Checks a commit out in a temporary worktree. The user's files, index and branches are not touched."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ....sql.engine import git
from ....sql.engine.errors import OpledgerError

NAME = "opledger-bisect"


@cache
def _local_variables() -> list[str]:
    return (git.ask("rev-parse", "--local-env-vars") or "").split()


def environment() -> dict[str, str]:
    """The environment without git's variables, which inside a hook point at the user's checkout."""
    return {key: value for key, value in os.environ.items() if key not in _local_variables()}


@contextmanager
def checked_out(root: Path, commit: str, scratch: Path) -> Iterator[Path]:
    folder = scratch / NAME
    try:
        _git(root, "worktree", "add", "--quiet", "--force", "--detach", str(folder), commit)
        _add_submodules(root, commit, folder, scratch / "index")
        yield folder
    finally:
        with suppress(OpledgerError):
            _git(root, "worktree", "remove", "--force", "--force", str(folder))


def forget_abandoned(root: Path) -> None:
    """Removes our worktrees whose folders are gone. `git worktree prune` would also drop a user's
    on a disk that is not mounted."""
    for folder in re.findall(
        rf"^worktree (.*/{NAME})$", _git(root, "worktree", "list", "--porcelain"), re.M
    ):
        if not Path(folder).exists():
            with suppress(OpledgerError):
                _git(root, "worktree", "remove", "--force", "--force", folder)


def _add_submodules(repository: Path, commit: str, folder: Path, index: Path) -> None:
    """Checks out submodules from the user's clones of them, so that nothing is fetched."""
    listed = _git(repository, "ls-tree", "-r", "-z", commit)
    for pinned, path in re.findall(r"(?:^|\0)160000 commit (\w+)\t([^\0]*)", listed):
        if (repository / path / ".git").exists():
            index.unlink(missing_ok=True)
            words = f"--work-tree={folder / path}", "read-tree", "-u", "--reset", pinned
            _git(repository / path, *words, GIT_INDEX_FILE=str(index))
            _add_submodules(repository / path, pinned, folder / path, index)


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    settings = "-c", f"core.hooksPath={os.devnull}", "-c", "submodule.recurse=false"
    done = subprocess.run(
        ["git", *settings, *arguments],
        cwd=folder,
        env=environment() | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    if done.returncode:
        raise OpledgerError(f"git could not check a commit out in {folder}: {done.stderr.strip()}")
    return done.stdout
