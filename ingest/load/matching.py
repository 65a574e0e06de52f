"""The rule for what a capture does to the stored runs.

A file's events go into one run only. A run's content is replaced only by files that have all its
events. What a user removed or pruned stays so, unless they ask for it back.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...sql.engine import catalog
from ...sql.engine.connections import Connection
from ...sql.engine.file_sets import Digests, FileSet
from ...sql.engine.queries import Query, fetch
from ...sql.store.runs import Run
from ..find.captures import Capture
from .identity import Identity


class Restore(NamedTuple):
    """What the user has asked to have back."""

    removed: bool = False
    pruned: bool = False


RESTORE_NOTHING = Restore()


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    name: str
    is_pruned: bool
    given_program: str | None
    model_version: int
    reader_version: int
    is_empty: bool
    files: FileSet


class RelatedRuns:
    """The stored and the removed runs that share a file or an id with some captures."""

    def __init__(
        self,
        connection: Connection,
        identities: Sequence[Identity],
        restore: Restore = RESTORE_NOTHING,
        program: str | None = None,
    ) -> None:
        self._restore, self._program = restore, program
        sought = {
            "digests": [digest for each in identities for digest in each.files.digests],
            "ids": [each.run_id for each in identities],
        }
        self.stored = _stored(connection, sought)
        self._removed = connection.execute(
            "SELECT run_id, coalesce(digests, []) FROM _removed WHERE run_id IN (SELECT unnest($ids)) "
            "OR list_has_any(digests, $digests::VARCHAR[])",
            sought,
        ).fetchall()

    def parts(self, capture: Capture, whole: Identity) -> list[tuple[Capture, Identity]]:
        """Splits a capture whose files are already in different stored runs. Files that are in none
        join a run that the result would cover, or else form a part of their own."""
        files = capture.files + capture.copies
        digests = dict(zip(files, whole.files.read + whole.files.copies, strict=True))

        def part(chosen: set[int]) -> tuple[Capture, Identity]:
            cut = capture.narrowed(capture.files[place] for place in sorted(chosen))
            file_set = FileSet(
                *(tuple(digests[f] for f in each) for each in (cut.files, cut.copies))
            )
            return cut, Identity.of(file_set)

        by_run: dict[StoredRun | None, set[int]] = defaultdict(set)
        for place, file in enumerate(capture.files):
            forms = [file, *(copy for copy in capture.copies if file.path in copy.originals)]
            by_run[self._holder(whole, [digests[form] for form in forms])].add(place)
        if None in by_run and not self.was_removed(part(by_run[None])[1]):
            for old, places in by_run.items():
                if old and part(places)[1].files.covers(old.files):
                    places |= by_run.pop(None)
                    break
        return [part(places) for places in by_run.values()]

    def match(self, new: Identity) -> Run | None:
        """The stored run that has all of its content (known), or that it adds to (updated): a host,
        a better file, the events, or what a newer release makes of them."""
        for old in self.stored:
            # A run that was measured has no files, and is known by its id alone.
            is_related = new.files.read or old.run_id == new.run_id
            if is_related and old.files.reads_the_same(new.files):
                return _outcome(old, gains=new.has_events and self._improves(new, old))
        for old in self.stored:
            if old.files.read and new.files.covers(old.files):
                # A pruned export has no events, so it must not replace a run that has them.
                return _outcome(old, gains=new.has_events)
            if new.files.read and old.files.covers(new.files) and not _is_misread(old, new):
                return _outcome(old, gains=False)
        return None

    def was_removed(self, new: Identity) -> bool:
        return not self._restore.removed and any(
            run_id == new.run_id or new.files.is_within(set(digests))
            for run_id, digests in self._removed
        )

    def details(self, run: Run) -> StoredRun:
        return next(old for old in self.stored if old.run_id == run.run_id)

    def _holder(self, whole: Identity, forms: list[Digests]) -> StoredRun | None:
        """`forms` are a file and its copies."""
        sound = [old for old in self.stored if not _is_misread(old, whole)]
        return next((old for form in forms for old in sound if old.files.has(form)), None)

    def _improves(self, new: Identity, old: StoredRun) -> bool:
        """Whether it is better in some way and worse in none."""
        has_other_steps = self._program not in (None, old.given_program or "")
        gains = (
            new.reader_version - old.reader_version,
            catalog.MODEL_VERSION - old.model_version,
            int(old.is_pruned and (self._restore.pruned or has_other_steps)),
            # A new copy must be recorded, as it may be ingested later without the file that it
            # repeats.
            int(not all(map(old.files.has, new.files.copies))),
        )
        return min(gains) >= 0 and max(gains) > 0


def _outcome(old: StoredRun, *, gains: bool) -> Run:
    return Run(old.run_id, old.name, "updated" if gains else "known")


def _is_misread(old: StoredRun, new: Identity) -> bool:
    """An older reader that found no ops may also have taken several captures for one."""
    is_older = old.reader_version < new.reader_version
    return old.is_empty and is_older and not new.files.covers(old.files)


def _stored(connection: Connection, sought: dict[str, list[str]]) -> list[StoredRun]:
    """Those with the most files first."""
    query = """
        SELECT
            run_id, r.name, is_pruned, given_program, model_version, coalesce(reader_version, 1),
            run_id IN (SELECT run_id FROM _model_warnings WHERE code = 'no_ops'),
            coalesce(list(f) FILTER (f.digest IS NOT NULL), [])
        FROM _runs AS r
        LEFT JOIN _files AS f USING (run_id)
        WHERE run_id IN (
            SELECT run_id FROM _files WHERE digest IN (SELECT unnest($digests::VARCHAR[]))
            UNION SELECT unnest($ids::VARCHAR[])
        )
        GROUP BY ALL
        ORDER BY count(*) DESC, run_id
    """
    rows = fetch(connection, Query(query, sought)).rows
    return [StoredRun(*row[:-1], files=FileSet.of(row[-1])) for row in rows]  # type: ignore[misc]
