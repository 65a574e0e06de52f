"""A run is known by its files' content, wherever they come from."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from ...sql import catalog
from ...sql.connections import Connection
from ...sql.store.runs import Run
from ..find.captures import Capture
from ..readers.files import CaptureFile, Role
from .reading import blaming


@dataclass(frozen=True)
class Identity:
    """A run's id if it is new, and the digests of its files, if it has any."""

    run_id: str
    read: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    reader_version: int = field(default_factory=lambda: catalog.READER_VERSION)
    has_events: bool = True

    @property
    def digests(self) -> list[str]:
        return self.read + self.copies


def identify(capture: Capture, *, is_small: bool = False) -> Identity:
    """Starting a thread would take longer than hashing a small capture."""
    with ThreadPoolExecutor() as workers:
        files = capture.files + capture.copies
        hashing = map(digest_of, files) if is_small else workers.map(digest_of, files)
        capture.files[0].format.load()  # imported while the files are hashed
        digests = list(hashing)
    read, copies = digests[: len(capture.files)], digests[len(capture.files) :]
    return Identity(hashlib.sha256("".join(sorted(read)).encode()).hexdigest()[:16], read, copies)


def digest_of(file: CaptureFile) -> str:
    """Gzip does not change a capture's identity. A JSON trace is hashed as it is, as the profiler
    writes one beside every capture and gunzipping it would be wasted."""
    with blaming(file):
        if file.is_gzipped and file.format.role != Role.TRACE:
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            return digest.hexdigest()
        with file.path.open("rb") as handle:
            return hashlib.file_digest(handle, "sha256").hexdigest()


def find_stored(connection: Connection, identities: Sequence[Identity]) -> list[Run | None]:
    """For each, the stored run that has all of its content (known), or that it adds to (updated):
    a host, the events, or what a newer release makes of them."""
    related = connection.execute(
        """
        SELECT
            run_id, name, is_pruned, model_version, coalesce(reader_version, 1),
            run_id IN (SELECT run_id FROM _model_warnings WHERE code = 'no_ops'),
            list(f.digest) FILTER (f.is_read), list(f.digest)
        FROM _runs AS r
        LEFT JOIN (SELECT run_id, digest, is_read FROM _files) AS f USING (run_id)
        WHERE run_id IN (
            SELECT run_id FROM _files WHERE digest IN (SELECT unnest(?::VARCHAR[]))
            UNION SELECT unnest(?::VARCHAR[])
        )
        GROUP BY ALL
        ORDER BY count(*) DESC, run_id
        """,
        [
            [digest for each in identities for digest in each.digests],
            [each.run_id for each in identities],
        ],
    ).fetchall()
    stored = [
        _Stored(run_id, name, is_pruned, model, reader, is_empty, Counter(read), Counter(every))
        for run_id, name, is_pruned, model, reader, is_empty, read, every in related
    ]
    return [_match(new, stored) for new in identities]


class _Stored(NamedTuple):
    run_id: str
    name: str
    is_pruned: bool
    model_version: int
    reader_version: int
    is_empty: bool
    read: Counter[str]
    every: Counter[str]


def _match(new: Identity, stored: list[_Stored]) -> Run | None:
    def outcome(old: _Stored, *, gains: bool) -> Run:
        # Taking a pruned export's hosts would cost the stored events.
        return Run(old.run_id, old.name, "updated" if gains and new.has_events else "known")

    read, every = Counter(new.read), Counter(new.digests)
    for old in stored:
        # An older reader that found no ops may also have taken several captures for one.
        is_misread = old.is_empty and old.reader_version < new.reader_version
        if read and read <= old.every and (old.read <= read or not is_misread):
            return outcome(old, gains=old.read <= read and _improves(new, old))
    for old in stored:
        if old.read and old.read <= every:
            return outcome(old, gains=True)
    for old in stored:
        if old.run_id == new.run_id:
            return outcome(old, gains=old.read <= read and _improves(new, old))
    return None


def _improves(new: Identity, old: _Stored) -> bool:
    """Whether it is better in some way and worse in none."""
    gains = (
        new.reader_version - old.reader_version,
        catalog.MODEL_VERSION - old.model_version,
        int(old.is_pruned),
    )
    return min(gains) >= 0 and max(gains) > 0
