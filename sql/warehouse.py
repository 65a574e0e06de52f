"""Opens the warehouse file for one operation: creates, checks, upgrades and releases it."""

import logging
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from . import catalog
from .errors import WarehouseError
from .store.locking import locked, wait_limit_s

Connection = duckdb.DuckDBPyConnection

log = logging.getLogger("opledger")

# The newest storage format that DuckDB 1.5 reads.
NEW_FILE_OPTIONS = "STORAGE_VERSION 'v1.4.0'"
_DUCKDB_MAGIC = b"DUCK"


class _Url(type(Path())):  # type: ignore[misc]
    """A remote lake, which goes wherever a warehouse's path does."""

    def __str__(self) -> str:
        return str(super().__str__()).replace(":/", "://", 1)

    def exists(self, **_: object) -> bool:
        return True  # if it does not, opening it says so


def locate(path: str | os.PathLike[str] | None) -> Path:
    """The real path, so that every link to a warehouse shares its lock."""
    given = path or os.environ.get("OPLEDGER_DB") or "opledger.duckdb"
    given = os.fspath(given).removeprefix("file://")
    return _Url(given) if re.match(r"\w+://", given) else Path(given).expanduser().resolve()


def is_remote(path: Path) -> bool:
    return isinstance(path, _Url)


def is_lake(path: Path) -> bool:
    """Whether it can only be a lake, if anything."""
    return is_remote(path) or path.is_dir()


def refuse_lake(path: Path) -> None:
    if is_lake(path):
        from .lake.manifests import Lake

        Lake(str(path)).check()
        raise WarehouseError(
            f"{path} is a lake, which --db can only read. Change a warehouse and run "
            "`opledger lake export`, or add captures with `opledger lake ingest`."
        )


def scratch_connection(**settings: str) -> Connection:
    """A private in-memory DuckDB. Files are attached to it, so no settings are ever shared."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": "false", **settings})
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextmanager
def reading(
    path: Path, connection: Connection | None = None, *, confined: bool = False
) -> Iterator[Connection]:
    """The warehouse or lake, read-only, as the connection's default catalog. A file that is not
    there yet reads as an empty warehouse. `confined` says that file access will be shut off."""
    if connection is None:
        with closing(scratch_connection(temp_directory="")) as own, reading(path, own):
            yield own
        return
    if is_lake(path):
        from .lake import manifests, tables

        with _attached(connection, Path(":memory:"), "READ_WRITE"):
            # Views are made over the empty tables, as binding each to the files would be slow.
            _migrate(connection, 0)
            _create_views(connection, temporary=False)
            with tables.substituted(connection, manifests.Lake(str(path)), confined=confined):
                yield connection
        return
    if not path.exists():
        with _attached(connection, Path(":memory:"), "READ_WRITE"):
            _migrate(connection, 0)
            _store_views(connection)
            yield connection
        return
    _check_magic(path)
    with locked(path, exclusive=False), _attached(connection, path, "READ_ONLY"):
        version, views_are_current = _read_versions(connection, path)
        if version == catalog.format_version():
            if not views_are_current:
                _create_views(connection, temporary=True)
            yield connection
            return
    with writing(path):
        log.info("Upgrading %s to format version %d.", path, catalog.format_version())
    with reading(path, connection):
        yield connection


@contextmanager
def writing(path: Path, connection: Connection | None = None) -> Iterator[Connection]:
    """One transaction on the warehouse, which becomes the connection's default catalog."""
    if connection is None:
        with closing(scratch_connection()) as own, writing(path, own):
            yield own
        return
    refuse_lake(path)
    try:
        if path.exists():
            _check_magic(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        connection.execute("RESET checkpoint_threshold")  # a stage has switched checkpoints off
        with locked(path, exclusive=True):
            if not path.exists():
                _create(connection, path)
            with _attached(connection, path, "READ_WRITE"), _transaction(connection):
                version, views_are_current = _read_versions(connection, path)
                if version < catalog.format_version() or not views_are_current:
                    _migrate(connection, version)
                    _store_views(connection)
                yield connection
    except (
        OSError,
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
    ) as error:
        raise WarehouseError(f"{path} could not be written: {error}") from error


def ensure_exists(path: Path) -> None:
    if not path.exists():
        with writing(path):
            log.debug("Created %s", path)


@contextmanager
def creating(path: Path, scratch: Path) -> Iterator[None]:
    """Builds a missing warehouse while the block runs, and puts it in place if that succeeds."""
    if path.exists():
        yield
        return
    draft = scratch / "empty.duckdb"

    def build() -> None:
        with closing(scratch_connection()) as connection:
            _create(connection, draft)

    with ThreadPoolExecutor(1) as worker:
        built = worker.submit(build)
        yield
    with suppress(OSError, duckdb.Error, WarehouseError):  # `writing` will say what is wrong
        built.result()
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path, exclusive=True):
            if not path.exists():
                _forget_log(path)
                with replacing(path) as new, new.open("wb") as file:
                    file.write(draft.read_bytes())
                    file.flush()
                    os.fsync(file.fileno())


@contextmanager
def _transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise
    connection.commit()


@contextmanager
def _attached(connection: Connection, path: Path, options: str) -> Iterator[None]:
    _attach(connection, path, options)
    try:
        connection.execute("USE warehouse")
        yield
    finally:
        # A checkpoint that fails here loses nothing: the commit is in the write-ahead log.
        with suppress(duckdb.Error):
            connection.execute("USE memory; DETACH warehouse")


def _attach(connection: Connection, path: Path, options: str) -> None:
    limit = wait_limit_s(default=10)
    deadline = time.monotonic() + limit
    announced = False
    while True:
        try:
            connection.execute(
                f"ATTACH {catalog.quote(str(path))} AS warehouse (TYPE duckdb, {options})"
            )
            return
        except duckdb.Error as error:
            holder = _holder(str(error))
            if holder is None:
                raise WarehouseError(f"{path} could not be opened: {error}") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"{path} is still held by {holder} after {limit:g} s. Close it there, or "
                    "set OPLEDGER_LOCK_TIMEOUT to wait longer."
                ) from error
            if not announced:
                log.warning("%s is held by %s. Waiting up to %g s.", path, holder, limit)
                announced = True
            time.sleep(0.1)


def _holder(message: str) -> str | None:
    """Who has the file open, if that is what a DuckDB error is about."""
    if named := re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", message):
        return named[1]
    if "file handle conflict" in message:
        return "another DuckDB connection in this process"
    return "another process" if "Could not set lock" in message else None


def _check_magic(path: Path) -> None:
    try:
        with path.open("rb") as file:
            head = file.read(12)
    except OSError as error:
        raise WarehouseError(f"{path} could not be opened: {error.strerror}.") from error
    if head[8:] != _DUCKDB_MAGIC:
        raise _foreign(path, "it is not a DuckDB file" if head else "it is empty")


def _foreign(path: Path, cause: str) -> WarehouseError:
    return WarehouseError(
        f"{path} is not an opledger warehouse: {cause}. It was left untouched; "
        "name another file with --db."
    )


def _read_versions(connection: Connection, path: Path) -> tuple[int, bool]:
    """The file's format version, and whether its views are at least as new as ours."""
    try:
        ((version, views_version, digest),) = connection.execute(
            "SELECT format_version, views_version, views_digest FROM warehouse._format"
        ).fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError) as error:
        raise _foreign(path, "it holds other tables") from error
    if version > catalog.format_version():
        raise WarehouseError(
            f"{path} was written by a newer opledger (format {version}; this one reads up to "
            f"{catalog.format_version()}). It was left untouched; upgrade opledger."
        )
    return version, views_version > catalog.VIEWS_VERSION or digest == catalog.views_digest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to build under another name and then rename, so that none is seen half made."""
    draft = path.with_name(path.name + ".new")
    leftovers = (draft, draft.with_name(draft.name + ".wal"))
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        yield draft
        draft.replace(path)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)


def _forget_log(path: Path) -> None:
    path.with_name(path.name + ".wal").unlink(missing_ok=True)  # of a warehouse since deleted


def _create(connection: Connection, path: Path) -> None:
    _forget_log(path)
    with replacing(path) as draft, _attached(connection, draft, NEW_FILE_OPTIONS):
        with _transaction(connection):
            _migrate(connection, 0)
            _store_views(connection)
        connection.execute("CHECKPOINT warehouse")


def _migrate(connection: Connection, from_version: int) -> None:
    for script in list(catalog.scripts("schema").values())[from_version:]:
        connection.execute(script)


def _create_views(connection: Connection, *, temporary: bool) -> None:
    views = catalog.views().values()
    connection.execute("\n".join(view.definition(temporary=temporary) for view in views))


def _store_views(connection: Connection) -> None:
    _create_views(connection, temporary=False)
    comments = [
        f"COMMENT ON {'MACRO TABLE' if view.parameters else 'VIEW'} {view.name} "
        f"IS {catalog.quote(view.description)};"
        for view in catalog.views().values()
        if view.is_public
    ]
    columns = connection.execute(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'warehouse'"
    )
    for name, column in columns.fetchall():
        if (view := catalog.views().get(name)) and view.is_public:
            text = catalog.quote(view.describe(column))
            comments.append(f'COMMENT ON COLUMN {name}."{column}" IS {text};')
    connection.execute("\n".join(comments))
    connection.execute("DELETE FROM _format")
    connection.execute(
        "INSERT INTO _format VALUES (?, ?, ?)",
        [catalog.format_version(), catalog.VIEWS_VERSION, catalog.views_digest()],
    )
