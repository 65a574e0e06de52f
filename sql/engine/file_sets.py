"""The files that a run was read from, identified by content, whatever their path or compression."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

_WRITTEN_WITH_AN_XPLANE = re.compile(r"(^perfetto_|(?<!\.pt)\.)trace\.json(\.gz)?$")


class Digests(NamedTuple):
    content: str
    packed: str
    """The digest before unpacking. It is the only one that formats 1 and 2 stored for a JSON
    trace."""


@dataclass(frozen=True)
class FileSet:
    read: tuple[Digests, ...] = ()
    copies: tuple[Digests, ...] = ()
    """Files that are not read, as those above have all their events."""

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]]) -> "FileSet":
        """From a run's rows of `_files`."""
        files = [
            (row, Digests(row["digest"], row["packed_digest"] or row["digest"])) for row in rows
        ]
        has_xplane = any(row["format"] != "chrome" for row, _ in files)
        return cls(
            tuple(digests for row, digests in files if row["is_read"]),
            tuple(
                digests
                for row, digests in files
                if not row["is_read"]
                # Formats 1 and 2 took any trace that they did not read for a copy.
                and (
                    row["packed_digest"]
                    or (has_xplane and _WRITTEN_WITH_AN_XPLANE.search(row["name"]))
                )
            ),
        )

    @cached_property
    def digests(self) -> frozenset[str]:
        return frozenset(digest for file in self.read + self.copies for digest in file)

    def has(self, file: Digests) -> bool:
        return not self.digests.isdisjoint(file)

    def covers(self, other: "FileSet") -> bool:
        """Whether it has every event of the other's files."""
        return all(map(self.has, other.read))

    def is_within(self, digests: set[str]) -> bool:
        """Whether some files were read, and all of them are among `digests`."""
        return bool(self.read) and not any(map(digests.isdisjoint, self.read))

    def reads_the_same(self, other: "FileSet") -> bool:
        own, theirs = FileSet(self.read), FileSet(other.read)
        return own.covers(theirs) and theirs.covers(own)
