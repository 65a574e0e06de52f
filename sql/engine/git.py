"""Queries the git repository of the working directory. Without one, or without git, it finds
nothing."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_USUAL_DEFAULTS = ("main", "master", "trunk")
_TIMEOUT_S = 20


class DefaultBranch(NamedTuple):
    name: str
    tips: list[str]
    """Its tips locally, in `origin` and in `upstream`. Other remotes may be anyone's forks."""


def ask(*arguments: str, lines: Iterable[str] = (), folder: Path | None = None) -> str | None:
    """What git prints when given `lines` to read, or None if it fails."""
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            input="".join(f"{line}\n" for line in lines),
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
            check=True,
        ).stdout.strip()
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def is_hash(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{4,64}", text))


def commit_of(revision: str) -> str | None:
    # In two steps, as a revision such as `:/text` would take the suffix for part of its text.
    found = ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
    if found is None or not is_hash(found):
        return None
    return ask("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")


def is_branch(revision: str) -> bool:
    name = ask("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
    return revision not in ("HEAD", "@") and (name or "").startswith(
        ("refs/heads/", "refs/remotes/")
    )


def default_branch() -> DefaultBranch | None:
    listed = ask("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
    tips: dict[str, list[str]] = {}
    for line in (listed or "").splitlines():
        tip, _, reference = line.partition(" ")
        tips.setdefault(
            re.sub("^refs/(heads|remotes/origin|remotes/upstream)/", "", reference), []
        ).append(tip)
    names = (ask("config", "opledger.defaultBranch"), _origins_default(), *_USUAL_DEFAULTS)
    return next((DefaultBranch(name, tips[name]) for name in names if name and name in tips), None)


def _origins_default() -> str | None:
    """origin's default branch. None if origin is a working copy, whose HEAD may be any branch."""
    origin = (ask("config", "remote.origin.url") or "").removeprefix("file://")
    if not origin or Path(origin, ".git").exists():
        return None
    name = ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    return name and name.removeprefix("refs/remotes/origin/")


def parents(commits: Iterable[str], most: int, *options: str) -> dict[str, list[str]]:
    """The parents of these commits and their ancestors, up to `most`. Unknown commits are
    skipped."""
    listed = ask(
        *("rev-list", "--parents", "--ignore-missing", f"--max-count={most}", *options, "--stdin"),
        lines=filter(is_hash, commits),
    )
    found = {commit: rest for commit, *rest in map(str.split, (listed or "").splitlines())}
    for commit in [commit for commit, rest in found.items() if not rest]:
        # At the edge of a shallow clone, only the commit's own text names its parents.
        header = (ask("cat-file", "commit", commit) or "").partition("\n\n")[0]
        found[commit] = re.findall(r"^parent (\w+)", header, re.MULTILINE)
    return found
