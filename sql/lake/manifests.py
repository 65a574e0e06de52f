"""Runs as Parquet files in a folder that many writers can share. See docs/lakes.md."""

import glob
import hashlib
import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from .. import catalog, run_files
from ..connections import Connection
from ..errors import UnknownRunError, WarehouseError
from ..tables import CONTENT_TABLES, RAW_TABLES, key_column, key_value
from .folder import Folder, normalized

MARKER = "opledger-lake.json"

_MANIFEST_NAME = re.compile(r"([0-9a-f]{16})\.json")
_DIGEST = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class _Manifest:
    """What makes a run visible. Tables without rows are left out."""

    name: str
    is_pruned: bool
    files: dict[str, str]
    """Each table's file, by the digest of its bytes."""
    fingerprints: dict[str, str]
    """Each table's rows in brief, to tell without writing them whether they changed."""


class Lake:
    def __init__(self, location: str) -> None:
        self.location = normalized(location)
        self._snapshot: dict[str, _Manifest] | None = None
        self._is_checked = False

    def __reduce__(self) -> tuple[type["Lake"], tuple[str]]:
        return Lake, (self.location,)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.location)

    def create(self) -> None:
        """Makes a missing or empty folder a lake, and refuses any other that is not one."""
        # Listed first: a rival's files appear only after its marker.
        if not self._is_checked and not self.folder.listing():
            marker = {"format_version": catalog.format_version()}
            self.folder.write(MARKER, json.dumps(marker).encode())
        self.check()

    def check(self) -> None:
        """Refuses what is not a lake that this version can read."""
        if self._is_checked:
            return
        if (marker := self.folder.read(MARKER)) is None:
            if self.folder.listing():
                raise WarehouseError(
                    f"{self.location} is not an opledger lake: it holds other files and no "
                    f"{MARKER}. It was left untouched."
                )
            raise WarehouseError(
                f"There is no lake at {self.location}. `opledger lake export` makes one."
            )
        try:
            version = int(json.loads(marker)["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise WarehouseError(f"{self.location}/{MARKER} is damaged.") from error
        if version > catalog.format_version():
            raise WarehouseError(
                f"{self.location} was written by a newer opledger (format {version}; this one "
                f"reads up to {catalog.format_version()}). It was left untouched; upgrade opledger."
            )
        self._is_checked = True

    def files(self, table: str) -> list[str]:
        """A table's visible files. The manifest is read once, and again only after an export."""
        if self._snapshot is None:
            self._snapshot = self._read_manifests()
        return [
            self.folder.address(_data_name(table, run_id, manifest.files[table]))
            for run_id, manifest in self._snapshot.items()
            if table in manifest.files
        ]

    def has_run(self, run_id: str) -> bool:
        return self._manifest(run_id) is not None

    def name_of(self, run_id: str) -> str | None:
        manifest = self._manifest(run_id)
        return manifest.name if manifest else None

    def version(self) -> str:
        """Changes whenever a run is added or updated."""
        return _digest(repr(sorted(self.folder.listing("manifest").items())).encode())

    def copy_tables(self, connection: Connection, run_id: str, tables: Sequence[str]) -> None:
        """Adds a run's rows of these small tables to a warehouse."""
        manifest = self._manifest(run_id)
        with tempfile.TemporaryDirectory(prefix="opledger-") as scratch:
            for table in tables:
                if manifest and table in manifest.files:
                    content = self.folder.read(_data_name(table, run_id, manifest.files[table]))
                    Path(scratch, run_files.file_name(table)).write_bytes(content or b"")
            try:
                run_files.read(connection, list(tables), Path(scratch), catalog.format_version())
            except duckdb.Error as error:
                raise self._damaged(run_id) from error

    def export(self, connection: Connection, run_id: str, *, row_only: bool = False) -> str:
        """Writes what is new of one run, and returns `added`, `updated` or `known`.

        With `row_only`, a run that the lake has keeps all but its row in `runs`.
        """
        self.create()
        rows = connection.execute(
            "SELECT name, is_pruned, ingested_at FROM _runs WHERE run_id = ?", [run_id]
        )
        if (row := rows.fetchone()) is None:
            raise UnknownRunError(f"Run {run_id} was removed while this command ran.")
        name, is_pruned, ingested_at = row[0], bool(row[1]), row[2]
        old = self._manifest(run_id)
        fingerprints = (
            dict(old.fingerprints) if old and row_only else _fingerprints(connection, run_id)
        )
        is_ours = old is None or self._ingested_at(connection, run_id, old) == ingested_at
        if old:
            gained = _file_count(fingerprints) - _file_count(old.fingerprints)
            if gained < 0 or (gained == 0 and not is_ours):
                fingerprints, is_pruned = dict(old.fingerprints), old.is_pruned
            elif is_pruned and old.fingerprints.get("_files") == fingerprints.get("_files"):
                # The same capture, so the lake's raw tables are these or more.
                is_pruned = old.is_pruned
                fingerprints |= {t: f for t, f in old.fingerprints.items() if t in RAW_TABLES}
        name = old.name if old and not is_ours else self._claim_name(name, run_id)
        run_row = (
            f"SELECT * REPLACE ({catalog.quote(name)} AS name, {is_pruned} AS is_pruned) "
            f"FROM _runs WHERE run_id = {catalog.quote(run_id)}"
        )
        fingerprints["_runs"] = (
            old.fingerprints["_runs"]
            if old and not is_ours
            else _digest(repr(connection.execute(run_row).fetchall()).encode())
        )
        if old and old.fingerprints == fingerprints:
            return "known"

        files = {
            table: digest
            for table, digest in (old.files if old else {}).items()
            if old and old.fingerprints.get(table) == fingerprints.get(table)
        }
        changed = [table for table in fingerprints if table not in files]
        files |= self._write_tables(connection, run_id, changed, run_row)
        manifest = json.dumps(asdict(_Manifest(name, is_pruned, files, fingerprints)))
        self.folder.write(f"manifest/{run_id}.json", manifest.encode(), replace=True)
        self._snapshot = None
        if old and old.name != name and self._owner(old.name) == run_id:
            self.folder.remove(_claim(old.name))
        return "updated" if old else "added"

    def _ingested_at(self, connection: Connection, run_id: str, manifest: _Manifest) -> object:
        """It tells the warehouse that brought a run from another that has the same capture."""
        content = self.folder.read(_data_name("_runs", run_id, manifest.files["_runs"]))
        with tempfile.TemporaryDirectory(prefix="opledger-") as scratch:
            (file := Path(scratch, "run.parquet")).write_bytes(content or b"")
            try:
                query = "SELECT ingested_at FROM read_parquet(?, hive_partitioning = false)"
                return connection.execute(query, [glob.escape(str(file))]).fetchall()[0][0]
            except duckdb.Error as error:
                raise self._damaged(run_id) from error

    def _damaged(self, run_id: str) -> WarehouseError:
        return WarehouseError(
            f"Run {run_id} of {self.location} is damaged. Delete manifest/{run_id}.json there, "
            "and export that run again."
        )

    def _write_tables(
        self, connection: Connection, run_id: str, tables: list[str], run_row: str
    ) -> dict[str, str]:
        files = {}
        with tempfile.TemporaryDirectory(prefix="opledger-") as scratch:
            try:
                run_files.write(connection, run_id, Path(scratch), set(tables) - {"_runs"})
                run_files.copy(connection, run_row, Path(scratch, run_files.file_name("_runs")))
            except duckdb.IOException as error:
                raise WarehouseError(f"Run {run_id} could not be written: {error}") from error
            for table in tables:
                path = Path(scratch, run_files.file_name(table))
                with path.open("rb") as file:
                    files[table] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
                self.folder.write(_data_name(table, run_id, files[table]), path)
        return files

    def _claim_name(self, wanted: str, run_id: str) -> str:
        """The first to create a name's file has the name. Others get their id as a suffix."""
        name = wanted
        while True:
            if self._owner(name) is None:
                self.folder.write(_claim(name), run_id.encode())
            if self._owner(name) == run_id:
                return name
            name = f"{name}-{run_id[:8]}"

    def _owner(self, name: str) -> str | None:
        content = self.folder.read(_claim(name))
        return None if content is None else content.decode(errors="replace")

    def _manifest(self, run_id: str) -> _Manifest | None:
        content = self.folder.read(f"manifest/{run_id}.json")
        return None if content is None else self._parse(run_id, content)

    def _read_manifests(self) -> dict[str, _Manifest]:
        self.check()
        names = sorted(filter(_MANIFEST_NAME.fullmatch, self.folder.listing("manifest")))
        contents = self.folder.read_all([f"manifest/{name}" for name in names])
        return {
            name[:16]: self._parse(name[:16], content)
            for name, content in zip(names, contents, strict=True)
            if content is not None
        }

    def _parse(self, run_id: str, content: bytes) -> _Manifest:
        try:
            manifest = _Manifest(**json.loads(content))
            # A digest becomes part of a path.
            if "_runs" not in manifest.files or not all(
                map(_DIGEST.fullmatch, manifest.files.values())
            ):
                raise ValueError
        except (ValueError, TypeError, AttributeError) as error:
            raise WarehouseError(
                f"{self.location}/manifest/{run_id}.json is damaged. Delete it, and export that "
                "run again."
            ) from error
        return manifest


def _fingerprints(connection: Connection, run_id: str) -> dict[str, str]:
    """For each table that has rows, a sum over them that their order does not change."""
    selects = [
        f"SELECT '{table}', count(*), sum(hash(t)) FROM {table} AS t "
        f"WHERE {key_column(table)} = {key_value(table, run_id)!r}"
        for table in CONTENT_TABLES
    ]
    rows = connection.execute(" UNION ALL ".join(selects)).fetchall()
    return {table: f"{count}:{total:x}" for table, count, total in sorted(rows) if count}


def _file_count(fingerprints: dict[str, str]) -> int:
    return int(fingerprints.get("_files", "0").partition(":")[0])


def _data_name(table: str, run_id: str, digest: str) -> str:
    partition = f"{key_column(table)}={key_value(table, run_id)}"
    return f"data/{table.removeprefix('_')}/{partition}/{digest}.parquet"


def _claim(name: str) -> str:
    return f"names/{_digest(name.encode())}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
