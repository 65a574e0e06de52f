"""What a run keeps of git's history, so that its place is known without the repository."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..engine import git
from ..engine.connections import Connection

PROPERTY = "_git_lineage"
KEY_LENGTH = 12
SEARCHED_COMMITS = 20_000

_KEPT_COMMITS = 100


class Lineage(NamedTuple):
    """Commits are cut to `KEY_LENGTH`. `trunk` is the newest commit, at or before the run's, that
    is on the first-parent line of the default branch."""

    parents: dict[str, list[str]]
    trunk: str | None
    default_branch: str | None


def lineage_of(commit: str) -> str | None:
    """As it is stored. None if the repository lacks the commit."""
    if not (ancestors := git.parents([commit], SEARCHED_COMMITS)):
        return None
    default = git.default_branch()
    line = git.parents(default.tips, SEARCHED_COMMITS, "--first-parent") if default else {}
    trunk = next((each for each in line if each in ancestors), None)
    kept = dict(list(ancestors.items())[:_KEPT_COMMITS])
    kept |= git.parents([trunk], _KEPT_COMMITS, "--first-parent") if trunk else {}
    parents = {key[:KEY_LENGTH]: [each[:KEY_LENGTH] for each in kept[key]] for key in kept}
    lineage = Lineage(parents, trunk and trunk[:KEY_LENGTH], default and default.name)
    return json.dumps(lineage, separators=(",", ":"))


def keep(connection: Connection, run_ids: Sequence[str], commit: str) -> None:
    """Stores the commit's lineage with runs whose commit comes from a label."""
    if lineage := lineage_of(commit):
        connection.execute(
            "INSERT INTO _properties SELECT unnest(?), ?, ? EXCEPT FROM _properties",
            [run_ids, PROPERTY, lineage],
        )


def stored(connection: Connection, run_ids: Sequence[str]) -> list[Lineage]:
    rows = connection.execute(
        "SELECT DISTINCT value FROM _properties WHERE key = ? AND run_id IN (SELECT unnest(?)) "
        "ORDER BY value",
        [PROPERTY, run_ids],
    ).fetchall()
    found = []
    for (text,) in rows:
        with suppress(ValueError, TypeError):  # the run is then placed as one that has none
            parents, trunk, default_branch = json.loads(text)
            found.append(Lineage(dict(parents), trunk, default_branch))
    return found
