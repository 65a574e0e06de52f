"""Where runs are in git's history, from the repository and from the lineage stored with each
run."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from ...sql.engine import git
from ...sql.engine.connections import Connection
from ...sql.store import commits
from ...sql.store.commits import KEY_LENGTH
from .series import Record


class Ancestry:
    """A commit graph. Commits are named by a key, which is the start of the hash.

    The trunk is the first-parent line of the default branch: the states that the branch itself was
    in, without the commits of the branches that were merged into it.
    """

    def __init__(
        self, connection: Connection, records: Sequence[Record], also: Iterable[str] = ()
    ) -> None:
        self._parents: dict[str, list[str]] = {}
        self._names: dict[str, str] = {}
        self._keys: list[str] = []
        self.default_branch: str | None = None
        self.trunk: set[str] = set()
        named = {each["git_commit"] for each in records if each["git_commit"]}
        if not named:
            return
        lineages = commits.stored(connection, [each["run_id"] for each in records])
        for lineage in lineages:
            self._parents |= lineage.parents
            self.default_branch = lineage.default_branch or self.default_branch
        tips = {each.trunk for each in lineages if each.trunk}

        default = git.default_branch()
        wanted = [*named, *also, *tips, *(default.tips if default else ())]
        for commit, parents in git.parents(wanted, commits.SEARCHED_COMMITS).items():
            self._parents[commit[:KEY_LENGTH]] = [each[:KEY_LENGTH] for each in parents]
            self._names[commit[:KEY_LENGTH]] = commit
        self._keys = sorted(self._parents)
        if default and any(self.key(commit) in self._names for commit in named):
            self.default_branch = default.name
            here = {tip[:KEY_LENGTH] for tip in default.tips}
            # A stored tip may have left the default branch since, as by a force push. So it is used
            # only where the repository cannot say.
            is_whole = all(each in self._names for each in self.line(*here))
            tips = here | {tip for tip in tips if tip not in self._names or not is_whole}
        self.trunk = set(self.line(*tips))
        self._names = {key: name for name in named if (key := self.key(name))} | self._names

    def key(self, commit: str | None) -> str | None:
        """The commit's key, or None if the graph does not have it."""
        if not commit or not git.is_hash(commit):
            return None
        start = commit[:KEY_LENGTH].lower()
        if len(start) == KEY_LENGTH:
            return start if start in self._parents else None
        at = bisect_left(self._keys, start)
        fitting = [key for key in self._keys[at : at + 2] if key.startswith(start)]
        return fitting[0] if len(fitting) == 1 else None

    def of(self, record: Record) -> str | None:
        return self.key(record["git_commit"])

    def name(self, key: str) -> str:
        """As much of the hash as is known."""
        return self._names.get(key, key)

    def line(self, *keys: str) -> Iterator[str]:
        """The commits and their first parents, newest first."""
        seen = set()
        for key in keys:
            while key not in seen:
                seen.add(key)
                yield key
                key = (self._parents.get(key) or [key])[0]

    def ancestors(self, key: str) -> set[str]:
        """The commit and all its ancestors."""
        found, waiting = set(), [key]
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                waiting += self._parents.get(key, ())
        return found

    def has_gaps(self, keys: Iterable[str]) -> bool:
        return any(key not in self._parents for key in keys)

    def newest(self, keys: set[str]) -> list[str]:
        """The commits among `keys` that are not a parent of another of them."""
        return sorted(keys - {each for key in keys for each in self._parents.get(key, ())})

    def between(self, old: str, new: str) -> list[str] | None:
        """The first-parent line after `old` and up to `new`, oldest first. None if it is unknown."""
        if old not in self.ancestors(new):
            return None
        before = self.ancestors(old)
        return list(takewhile(lambda key: key not in before, self.line(new)))[::-1]

    def ordered(self, records: Sequence[Record]) -> list[Record]:
        """The runs with parent commits before children, and otherwise in the order given."""
        places: dict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            places[self.of(record) or record["run_id"]].append(place)
        children, unmet = defaultdict(list), {}
        for key in {*places, *self._parents}:
            parents = [each for each in self._parents.get(key, ()) if each in self._parents]
            unmet[key] = len(parents)
            for parent in parents:
                children[parent].append(key)

        def entry(key: str) -> tuple[int, str]:
            return places[key][0] if key in places else -1, key

        ready = sorted(entry(key) for key, count in unmet.items() if not count)
        found = []
        while ready:
            _, key = heapq.heappop(ready)
            found += [records[place] for place in places.get(key, ())]
            for child in children[key]:
                unmet[child] -= 1
                if not unmet[child]:
                    heapq.heappush(ready, entry(child))
        return found

    def on_line(self, records: Sequence[Record], tips: Sequence[str] = ()) -> list[Record]:
        """The runs in commit order, without those of other branches. The branch is that of `tips`,
        or else the default one. If it has no runs, all are kept."""
        line = set(self.line(*tips)) if tips else self.trunk
        if any(self.of(each) in line for each in records):
            records = [each for each in records if self.of(each) in line or not self.of(each)]
        return self.ordered(records)

    def tips_of(self, branch: str, records: Sequence[Record]) -> list[str]:
        """The commit that a revision names or, without the repository, those that were recorded on
        a branch of that name."""
        if key := self.key(git.commit_of(branch)):
            return [key]
        name = branch.removeprefix("origin/")
        if name == self.default_branch:
            return self.newest(self.trunk)
        return [key for each in records if each["git_branch"] == name and (key := self.of(each))]
