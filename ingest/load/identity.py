"""A run is known by its files' content, wherever they come from."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ...sql.connections import Connection
from ...sql.store.runs import Run
from ..find.discovery import Capture
from ..readers.files import CaptureFile, Role
from .reading import blaming


@dataclass(frozen=True)
class Identity:
    """A run's id if it is new, and the digests of its files, if it has any."""

    run_id: str
    read: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)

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
    """For each, the stored run that has all of its content (known), or that it adds to (updated)."""
    related = connection.execute(
        """
        SELECT run_id, name, list(f.digest) FILTER (f.is_read), list(f.digest)
        FROM (SELECT run_id, name FROM _runs) AS r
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
        (run_id, name, Counter(read), Counter(every)) for run_id, name, read, every in related
    ]

    def match(new: Identity) -> Run | None:
        new_read, new_every = Counter(new.read), Counter(new.digests)
        for run_id, name, _, every in stored:
            if new_read and new_read <= every:
                return Run(run_id, name, "known")
        for run_id, name, read, _ in stored:
            if read and read <= new_every:
                return Run(run_id, name, "updated")
        return next(
            (Run(run_id, name) for run_id, name, *_ in stored if run_id == new.run_id), None
        )

    return list(map(match, identities))
