"""Runs as Parquet files in a folder that many writers can share. See docs/lakes.md."""

import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import duckdb

from ..engine import catalog, run_files, scratch
from ..engine.connections import Connection
from ..engine.errors import WarehouseError
from ..engine.tables import STORED_TABLES, key_column, key_value
from . import index, removals
from .folder import Folder, normalized
from .removals import RunState

MARKER = "opledger-lake.json"

_MANIFEST_NAME = re.compile(r"[0-9a-f]{16}(\.\d+)?\.json")
_DIGEST = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Manifest:
    """What makes a run visible. Tables without rows are left out."""

    name: str
    is_pruned: bool
    files: dict[str, str]
    """Each table's file, by the digest of its bytes."""
    fingerprints: dict[str, str]
    """A checksum of each table's rows, to tell whether they changed without writing them."""
    formats: dict[str, int] = field(default_factory=dict)
    """Each file's format, where that is not 1."""
    descriptions: dict[str, dict[str, str | float]] = field(default_factory=dict)
    """What each warehouse says of the run. Where they disagree, the first is right."""
    revision: str = ""
    """Random. It names the file in which the next manifest is first written."""
    generation: int = 0
    """How often the run had been deleted from the lake and brought back."""


@dataclass(frozen=True)
class Snapshot:
    """The runs of a lake at one moment."""

    index: index.Index | None
    manifests: dict[str, Manifest | None]
    """For runs that may have changed since the index was made. None for one that is gone."""
    notes: list[str]
    edition: int

    def files(self, table: str) -> list[tuple[str, str, int]]:
        """Each one's run, digest and format."""
        return [
            (run_id, manifest.files[table], manifest.formats.get(table, 1))
            for run_id, manifest in self.manifests.items()
            if manifest and table in manifest.files
        ]


class Lake:
    def __init__(self, location: str) -> None:
        self.location = normalized(location)
        self._format: int | None = None

    def __reduce__(self) -> tuple[type["Lake"], tuple[str]]:
        return Lake, (self.location,)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.location)

    def create(self) -> None:
        """Makes a missing or empty folder a lake, and refuses any other that is not one."""
        # Listed first: another writer's files appear only after its marker.
        if self._format is None and not self.folder.listing():
            self._write_marker(replace=False)
        self.check()

    def check(self) -> int:
        """Refuses what is not a lake that this version can read, and returns its newest format."""
        if self._format is None:
            self._format = self._read_marker()
        return self._format

    def snapshot(self, *, use_index: bool = True) -> Snapshot:
        self.check()
        notes, edition = index.notes(self.folder), max(index.editions(self.folder), default=0)
        found = index.read(self.folder, edition) if edition and use_index else None
        run_ids = index.runs_in(notes) if found else self.run_ids()
        states = removals.states(self.folder) if run_ids else {}
        living = [run_id for run_id in run_ids if not states.get(run_id, RunState()).is_removed]
        names = [_manifest_name(each, states.get(each, RunState()).generation) for each in living]
        manifests = dict.fromkeys(run_ids) | {
            run_id: self._parse(run_id, content)
            for run_id, content in zip(living, self.folder.read_all(names), strict=True)
            if content is not None
        }
        return Snapshot(found, manifests, notes, edition)

    def address(self, table: str, run_id: str, digest: str) -> str:
        if not _DIGEST.fullmatch(digest):  # which becomes part of a path
            raise self.damaged(run_id)
        return self.folder.address(_data_name(table, run_id, digest))

    def manifest(self, run_id: str) -> Manifest | None:
        state = removals.state_of(self.folder, run_id)
        content = self.folder.read(_manifest_name(run_id, state.generation))
        return None if content is None or state.is_removed else self._parse(run_id, content)

    def version(self) -> str:
        """Changes whenever a run is added, updated or removed."""
        notes, editions = index.notes(self.folder), index.editions(self.folder)
        manifests = {} if editions else self.folder.listing("manifest")
        return _digest(repr((notes, editions, sorted(manifests.items()))).encode())

    def fetch(self, run_id: str, manifest: Manifest, table: str, folder: Path) -> Path:
        """Copies one of a run's small files into a local folder."""
        content = self.folder.read(_data_name(table, run_id, manifest.files[table]))
        (path := folder / run_files.file_name(table)).write_bytes(content or b"")
        return path

    def copy_tables(self, connection: Connection, run_id: str, tables: Sequence[str]) -> None:
        """Adds a run's rows of these small tables to a warehouse."""
        if manifest := self.manifest(run_id):
            with scratch.folder() as folder:
                for table in manifest.files.keys() & tables:
                    self.fetch(run_id, manifest, table, folder)
                try:
                    run_files.read(connection, list(tables), folder, catalog.format_version())
                except duckdb.Error as error:
                    raise self.damaged(run_id) from error

    def add_files(
        self, run_id: str, state: RunState, tables: Sequence[str], folder: Path
    ) -> dict[str, str]:
        """Returns each table's digest. Its file stays invisible until a manifest names that."""
        digests, files = {}, {}
        for table in tables:
            path = folder / run_files.file_name(table)
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
            digest.update(bytes(state.generation))
            digests[table] = digest.hexdigest()[:32]
            files[_data_name(table, run_id, digests[table])] = path
        self.folder.write_all(files)
        return digests

    def publish(self, run_id: str, old: Manifest | None, new: Manifest) -> bool:
        """Puts `new` in place of `old`, unless another writer has replaced that first."""
        self.upgrade_marker()
        content = json.dumps(asdict(new) | {"revision": secrets.token_hex(8)}).encode()
        # Stores cannot all compare and swap, but each lets only one writer create a file.
        contested = _successor_name(run_id, old) if old else _manifest_name(run_id, new.generation)
        with index.noting(self.folder, run_id):
            self.folder.write(contested, content)
            has_won = self.folder.read(contested) == content
        self.newest_manifest(run_id)
        if has_won and old and old.name != new.name and self._owner(old.name) == run_id:
            self.folder.remove(_claim(old.name))
        return has_won

    def newest_manifest(self, run_id: str) -> Manifest | None:
        """The run's newest manifest. It also finishes any update that a killed or slow writer had
        won."""
        manifest = self.manifest(run_id)
        while manifest and (content := self.folder.read(_successor_name(run_id, manifest))):
            manifest = self._parse(run_id, content)
            with index.noting(self.folder, run_id):
                self.folder.write(
                    _manifest_name(run_id, manifest.generation), content, replace=True
                )
        return manifest

    def delete_run_files(self, run_id: str, claimed: Sequence[str] = ()) -> None:
        """Deletes what there is of a removed run, and frees its names and those `claimed` for it."""
        folders = [*(_data_folder(table, run_id) for table in STORED_TABLES), f"updates/{run_id}"]
        files = [f"{folder}/{name}" for folder in folders for name in self.folder.listing(folder)]
        # Read after the listing, so that it holds for every file in it.
        state = removals.state_of(self.folder, run_id)
        if not state.is_removed:
            return
        files += [_manifest_name(run_id, each) for each in range(state.generation + 1)]
        names = set(claimed)
        for content in self.folder.read_all([file for file in files if file.endswith(".json")]):
            with suppress(WarehouseError):
                names.add(self._parse(run_id, content or b"").name)
        for name in names:
            if self._owner(name) == run_id:
                self.folder.remove(_claim(name))
        for file in files:
            self.folder.remove(file)
        for folder in folders:
            self.folder.remove_if_empty(folder)

    def upgrade_marker(self) -> None:
        """Raises the lake's format, so that older releases refuse it. They would misread what this
        one writes, and leave no notes of their own changes."""
        ours = catalog.format_version()
        if self.check() < ours and self._read_marker() < ours:
            self._write_marker(replace=True)
        self._format = ours

    def claim_name(self, wanted: str, run_id: str) -> str:
        """The first to create a name's file has the name. Others get their id as a suffix."""
        name = wanted
        while True:
            if self._owner(name) is None:
                self.folder.write(_claim(name), run_id.encode())
            if self._owner(name) == run_id:
                return name
            name = f"{name}-{run_id[:8]}"

    def damaged(self, run_id: str) -> WarehouseError:
        return WarehouseError(
            f"Run {run_id} of {self.location} is damaged. Delete manifest/{run_id}*.json there, "
            "and export that run again."
        )

    def _write_marker(self, *, replace: bool) -> None:
        marker = {"format_version": catalog.format_version()}
        self.folder.write(MARKER, json.dumps(marker).encode(), replace=replace)

    def _read_marker(self) -> int:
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
            return self._readable(int(json.loads(marker)["format_version"]))
        except (ValueError, KeyError, TypeError) as error:
            raise WarehouseError(f"{self.location}/{MARKER} is damaged.") from error

    def _readable(self, version: int) -> int:
        if version > catalog.format_version():
            raise WarehouseError(
                f"{self.location} was written by a newer opledger (format {version}; this one "
                f"reads up to {catalog.format_version()}). It was left untouched; upgrade opledger."
            )
        return version

    def _owner(self, name: str) -> str | None:
        content = self.folder.read(_claim(name))
        return None if content is None else content.decode(errors="replace")

    def run_ids(self) -> list[str]:
        names = filter(_MANIFEST_NAME.fullmatch, self.folder.listing("manifest"))
        return sorted({name[:16] for name in names})

    def _parse(self, run_id: str, content: bytes) -> Manifest:
        try:
            fields = json.loads(content)
            self._readable(max(fields.get("formats", {}).values(), default=1))
            manifest = Manifest(**fields)
            # A digest becomes part of a path.
            if "_runs" not in manifest.files or not all(
                map(_DIGEST.fullmatch, manifest.files.values())
            ):
                raise ValueError
        except (ValueError, TypeError, AttributeError) as error:
            raise WarehouseError(
                f"The manifest of run {run_id} is damaged. Delete manifest/{run_id}*.json in "
                f"{self.location}, and export that run again."
            ) from error
        return manifest


def _manifest_name(run_id: str, generation: int) -> str:
    return f"manifest/{run_id}.{generation}.json" if generation else f"manifest/{run_id}.json"


def _successor_name(run_id: str, manifest: Manifest) -> str:
    return f"updates/{run_id}/{_digest(manifest.revision.encode())}.json"


def _data_folder(table: str, run_id: str) -> str:
    return f"data/{table.removeprefix('_')}/{key_column(table)}={key_value(table, run_id)}"


def _data_name(table: str, run_id: str, digest: str) -> str:
    return f"{_data_folder(table, run_id)}/{digest}.parquet"


def _claim(name: str) -> str:
    return f"names/{_digest(name.encode())}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
