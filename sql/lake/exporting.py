"""Merges a warehouse's run into a lake. The lake takes newer or fuller tables, and loses no
data."""

import glob
import logging
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from ..engine import catalog, layouts, run_files, scratch
from ..engine.connections import Connection
from ..engine.errors import OpledgerError, QueryError, UnknownRunError, WarehouseError
from ..engine.file_sets import FileSet
from ..engine.queries import Query, fetch
from ..engine.tables import (
    CONTENT_TABLES,
    MEASURED_TABLES,
    MODEL_TABLES,
    RAW_TABLES,
    TIMELINE_TABLES,
    key_column,
    key_value,
)
from ..store.runs import Description, Run
from . import descriptions, removals
from .contents import Contents
from .descriptions import Fields, Row
from .manifests import Lake, Manifest
from .removals import RunState

log = logging.getLogger("opledger")

# The columns of a run's row that describe its raw tables, and its model tables.
_WITH_RAW = ("source", "started_at", "is_pruned", "reader_version")
_WITH_MODELS = ("given_program", "model_version")
_MEASURED = MEASURED_TABLES.keys() - {"_reader_warnings"}


def export(
    lake: Lake,
    connection: Connection,
    run_id: str,
    *,
    contents: Contents | None = None,
    given: Description | None = None,
    row_only: bool = False,
    restore: bool = False,
) -> Run:
    """Returns the run as the lake has it, `added`, `updated`, `known` or `removed`.

    `given` is what `lake ingest` was told. With `row_only`, the warehouse has no more of the run.
    """
    lake.create()
    rows = fetch(connection, Query("FROM _runs WHERE run_id = ?", [run_id])).records()
    if not rows:
        raise UnknownRunError(f"Run {run_id} was removed while this command ran.")
    left_out = Run(run_id, rows[0]["name"], "removed")
    if (state := removals.state_of(lake.folder, run_id)).is_removed:
        if not restore:
            return left_out
        lake.delete_run_files(run_id)
        removals.mark_restored(lake.folder, run_id, state)
        state = RunState(state.generation + 1)
    files = FileSet.of(fetch(connection, Query("FROM _files WHERE run_id = ?", [run_id])).records())
    if contents and lake.manifest(run_id) is None:
        if (other := contents.other_run_with(files, run_id)) and (manifest := lake.manifest(other)):
            log.warning(
                "The lake has the capture of %s as %s, which stays as it is.",
                rows[0]["name"],
                manifest.name,
            )
            return Run(other, manifest.name, "known")
        if not restore and contents.was_removed(files):
            return left_out

    fingerprints = {} if row_only else _fingerprints(connection, run_id)
    with scratch.folder() as folder:
        merge = _Merge(lake, connection, folder, run_id, state, rows[0], files, fingerprints, given)
        outcome = None
        while outcome is None and merge.is_current():
            try:
                outcome = merge.attempt()
            except OpledgerError:  # a concurrent deletion may have removed its files
                if merge.is_current():
                    raise
    if outcome and merge.is_current():
        return outcome
    lake.delete_run_files(run_id, merge.claimed)
    return left_out


@dataclass
class _Merge:
    lake: Lake
    connection: Connection
    folder: Path
    run_id: str
    state: RunState
    ours: Row
    files: FileSet
    fingerprints: dict[str, str]
    given: Description | None
    claimed: list[str] = field(default_factory=list)

    def is_current(self) -> bool:
        return removals.state_of(self.lake.folder, self.run_id) == self.state

    def attempt(self) -> Run | None:
        """None if another writer changed the run meanwhile."""
        old = self.lake.newest_manifest(self.run_id)
        if old is None and not self.fingerprints:
            raise UnknownRunError(f"Run {self.run_id} left the lake while this command ran.")
        theirs = self._stored_rows(old, "_runs")[0] if old else self.ours
        by_warehouse = self._descriptions(old, theirs)
        is_owner = next(iter(by_warehouse)) == descriptions.warehouse_key(self.ours["ingested_at"])
        takes_raw, takes_models = self._gains(old, theirs, is_owner) if old else (True, True)

        row = theirs | descriptions.merged(by_warehouse)
        taken = (*(_WITH_RAW if takes_raw else ()), *(_WITH_MODELS if takes_models else ()))
        row |= {column: self.ours[column] for column in taken}
        if is_owner:
            name = self.lake.claim_name(self.ours["name"], self.run_id)
            self.claimed.append(name)
            row |= {"name": name, "ingested_at": self.ours["ingested_at"]}
        fingerprints = self._merged_fingerprints(old, takes_raw, takes_models)
        changed = [t for t in fingerprints if not old or old.fingerprints.get(t) != fingerprints[t]]
        status = "updated" if old else "added"
        if old and row == theirs and not changed and old.files.keys() - fingerprints == {"_runs"}:
            status = "known"
        else:
            new = self._write(old, row, fingerprints, changed, by_warehouse)
            if not self.lake.publish(self.run_id, old, new):
                return None
        descriptions.warn_if_overruled(self.ours, row)
        return Run(self.run_id, row["name"], status)

    def _descriptions(self, old: Manifest | None, theirs: Row) -> dict[str, Fields]:
        by_warehouse = (old and old.descriptions) or descriptions.with_row({}, theirs, ())
        if self.given is not None:
            return descriptions.with_flags(by_warehouse, self.given)
        query = Query("SELECT ingested_at FROM _removed WHERE run_id = ?", [self.run_id])
        earlier = [descriptions.warehouse_key(at) for (at,) in fetch(self.connection, query).rows]
        return descriptions.with_row(by_warehouse, self.ours, earlier)

    def _gains(self, old: Manifest, theirs: Row, is_owner: bool) -> tuple[bool, bool]:
        """Whether our raw tables, and our model tables, should replace the lake's."""
        if not self.fingerprints:
            return False, False
        if self.fingerprints.get("_files") != old.fingerprints.get("_files"):
            stored = FileSet.of(self._stored_rows(old, "_files"))
            if not self.files.covers(stored):
                return False, False
            if not stored.covers(self.files):
                # A pruned run has no events, so it must not replace one that has them.
                loses_nothing = theirs["is_pruned"] or not self.ours["is_pruned"]
                return loses_nothing, loses_nothing

        reader = (self.ours["reader_version"] or 1) - (theirs["reader_version"] or 1)
        models = (self.ours["model_version"] - theirs["model_version"], reader)
        return (
            not self.ours["is_pruned"] and (reader > 0 or (reader == 0 and theirs["is_pruned"])),
            models > (0, 0) or (is_owner and models == (0, 0)),
        )

    def _merged_fingerprints(
        self, old: Manifest | None, takes_raw: bool, takes_models: bool
    ) -> dict[str, str]:
        stored = old.fingerprints if old else {}
        taken = (*(RAW_TABLES if takes_raw else ()), *(MODEL_TABLES if takes_models else ()))
        # A pruned run has no timeline, and the lake's still fits it if their ops are the same.
        if self.ours["is_pruned"] and self.fingerprints.get("_ops") == stored.get("_ops"):
            taken = tuple(table for table in taken if table not in TIMELINE_TABLES)
        merged = {}
        for table in CONTENT_TABLES:
            ours, theirs = self.fingerprints.get(table), stored.get(table)
            # A capture ingested afresh lacks what was measured beside it.
            is_poorer = table in _MEASURED and _row_count(ours) < _row_count(theirs)
            if chosen := ours if table in taken and not is_poorer else theirs:
                merged[table] = chosen
        return merged

    def _write(
        self,
        old: Manifest | None,
        row: Row,
        fingerprints: dict[str, str],
        changed: list[str],
        by_warehouse: dict[str, Fields],
    ) -> Manifest:
        try:
            run_files.write(self.connection, self.run_id, self.folder, changed)
            _write_row(self.connection, row, self.folder / run_files.file_name("_runs"))
        except duckdb.IOException as error:
            raise WarehouseError(f"Run {self.run_id} could not be written: {error}") from error
        files = self.lake.add_files(self.run_id, self.state, ["_runs", *changed], self.folder)
        formats = dict.fromkeys(files, catalog.format_version())
        for table in fingerprints:
            if old and table not in changed:
                files[table], formats[table] = old.files[table], old.formats.get(table, 1)
        return Manifest(
            row["name"],
            row["is_pruned"],
            files,
            fingerprints,
            formats,
            by_warehouse,
            generation=self.state.generation,
        )

    def _stored_rows(self, manifest: Manifest, table: str) -> list[Row]:
        if table not in manifest.files:
            return []
        path = self.lake.fetch(self.run_id, manifest, table, self.folder)
        query = Query("FROM read_parquet(?, hive_partitioning = false)", [glob.escape(str(path))])
        try:
            rows = fetch(self.connection, query).records()
        except QueryError as error:
            raise self.lake.damaged(self.run_id) from error
        return [dict.fromkeys(layouts.current()[table]) | row for row in rows]


def _write_row(connection: Connection, row: Row, path: Path) -> None:
    cells, values = [], []
    for name, kind in layouts.current()["_runs"].items():
        if isinstance(value := row[name], dict):
            cells.append(f'map(?::VARCHAR[], ?::VARCHAR[]) AS "{name}"')
            values += [list(value), list(value.values())]
        else:
            cells.append(f'?::{kind} AS "{name}"')
            values.append(value)
    run_files.copy(connection, f"SELECT {', '.join(cells)}", path, values)


def _fingerprints(connection: Connection, run_id: str) -> dict[str, str]:
    """For each table that has rows, a sum over them that their order does not change."""
    selects = [
        f"SELECT '{table}', count(*), {_hash_sum(table)} FROM {table} "
        f"WHERE {key_column(table)} = {key_value(table, run_id)!r}"
        for table in CONTENT_TABLES
    ]
    rows = connection.execute(" UNION ALL ".join(selects)).fetchall()
    return {table: f"{count}:{total:x}" for table, count, total in sorted(rows) if count}


def _hash_sum(table: str) -> str:
    """A later format's column counts only where it has a value, so an upgrade rewrites nothing."""
    first = layouts.first_columns(table)
    row = "row(" + ", ".join(f'"{name}"' for name in first) + ")"
    later = [
        f"""coalesce(sum(hash({row}, '{name}', "{name}")) FILTER ("{name}" IS NOT NULL), 0)"""
        for name in layouts.current()[table]
        if name not in first
    ]
    return " + ".join([f"sum(hash({row}))", *later])


def _row_count(fingerprint: str | None) -> int:
    return int((fingerprint or "0").partition(":")[0])
