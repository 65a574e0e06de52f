"""A lake's folder, local or remote, in which a file is either whole or absent."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..engine import scratch, sharing
from ..engine.errors import OpledgerError, WarehouseError
from ..engine.url_secrets import described

_PACKAGES = {
    **dict.fromkeys(("gs", "gcs"), "gcsfs"),
    **dict.fromkeys(("s3", "s3a"), "s3fs"),
    **dict.fromkeys(("http", "https"), "aiohttp"),
}
# S3 answers so when another conditional write of the same key is under way.
_CONFLICT = "ConditionalRequestConflict"
_CONFLICT_WAITS_S = (0.05, 0.1, 0.2, 0.5, 1, 2, 4)


def filesystem(url: str, failure: type[OpledgerError]) -> tuple[Any, str]:
    """The fsspec filesystem for a URL, and the path on it."""
    import fsspec

    protocol = url.partition("://")[0].lower()
    try:
        system, path = fsspec.core.url_to_fs(url, skip_instance_cache=True)
    except ImportError as error:
        fix = f"Install it: pip install {_PACKAGES[protocol]}" if protocol in _PACKAGES else error
        raise failure(f"{url} needs a package that is not installed. {fix}") from None
    except (OSError, ValueError) as error:
        raise failure(f"{url} cannot be opened: {described(error, url)}.") from None
    return system, path


def normalized(location: str) -> str:
    """A URL, or else the real local path."""
    location = location.removeprefix("file://")
    if "://" in location:
        return location.rstrip("/")
    return str(Path(location).expanduser().resolve())


class Folder:
    """Names are relative to the folder. An object store shows a file only once it is whole; on
    a disk, it is written under another name first."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.is_remote = "://" in location
        self.system: Any = None
        if self.is_remote:
            self.system, self._root = filesystem(location, WarehouseError)

    def address(self, name: str) -> str:
        if self.is_remote:
            return str(self.system.unstrip_protocol(self._remote(name)))
        return f"{self.location}/{name}"

    def listing(self, name: str = "") -> dict[str, str]:
        """What a subfolder holds, each with a mark that changes when it is written."""
        with self._explained("read"):
            try:
                if self.is_remote:
                    self.system.invalidate_cache()
                    found = {
                        entry["name"].rstrip("/").rpartition("/")[2]: repr(sorted(entry.items()))
                        for entry in self.system.ls(self._remote(name), detail=True)
                    }
                else:
                    with os.scandir(self.address(name)) as entries:
                        found = {e.name: _mark(e) for e in entries if not e.name.startswith(".")}
            except FileNotFoundError:
                return {}
        return {name: mark for name, mark in found.items() if not name.startswith(".")}

    def read(self, name: str) -> bytes | None:
        with self._explained("read"):
            try:
                if self.is_remote:
                    return bytes(self.system.cat_file(self._remote(name)))
                return Path(self.address(name)).read_bytes()
            except FileNotFoundError:
                return None

    def read_all(self, names: list[str]) -> list[bytes | None]:
        if not self.is_remote:
            return [self.read(name) for name in names]
        with ThreadPoolExecutor(16) as workers:
            return list(workers.map(self.read, names))

    def write(self, name: str, content: bytes | Path, *, replace: bool = False) -> None:
        self.write_all({name: content}, replace=replace)

    def write_all(self, files: Mapping[str, bytes | Path], *, replace: bool = False) -> None:
        """Without `replace`, a file that is there already stays as it is."""
        with self._explained("written"), ExitStack() as held:
            if not self.is_remote:
                Path(self.location).mkdir(parents=True, exist_ok=True)
                draft = held.enter_context(scratch.draft_in(Path(self.location)))
            for name, content in files.items():
                try:
                    if self.is_remote:
                        self._upload(name, content, replace)
                    else:
                        self._write_local(name, content, replace, draft)
                except OSError:  # stores differ in how they say that another writer was first
                    if replace or self.read(name) is None:
                        raise

    def remove(self, name: str) -> None:
        with self._explained("written"):
            if self.is_remote:
                with suppress(FileNotFoundError):
                    self.system.rm_file(self._remote(name))
            else:
                Path(self.address(name)).unlink(missing_ok=True)

    def remove_tree(self, name: str) -> None:
        with self._explained("written"), suppress(FileNotFoundError):
            if self.is_remote:
                self.system.invalidate_cache()
                self.system.rm(self._remote(name), recursive=True)
            else:
                shutil.rmtree(self.address(name))

    def remove_if_empty(self, name: str) -> None:
        if not self.is_remote:
            with suppress(OSError):
                Path(self.address(name)).rmdir()

    def _remote(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def _upload(self, name: str, content: bytes | Path, replace: bool) -> None:
        path = self._remote(name)
        if not self.system.async_impl:  # object stores have no folders to make
            self.system.makedirs(path.rpartition("/")[0], exist_ok=True)
        if isinstance(content, bytes):
            for wait_s in (*_CONFLICT_WAITS_S, None):
                try:
                    self.system.pipe_file(path, content, mode="overwrite" if replace else "create")
                    break
                except OSError as error:
                    if wait_s is None or _CONFLICT not in f"{error} {error.__cause__}":
                        raise
                    time.sleep(wait_s)
        elif replace or not self.system.exists(path):
            self.system.put_file(str(content), path)

    def _write_local(self, name: str, content: bytes | Path, replace: bool, draft: Path) -> None:
        root = Path(self.location)
        for inner in Path(name).parents[-2::-1]:
            with suppress(FileExistsError):
                (root / inner).mkdir()
                sharing.share(root / inner, like=root)
        draft.unlink(missing_ok=True)  # it is still a link to the file written before
        with draft.open("wb") as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                with content.open("rb") as source:
                    shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())
        sharing.share(draft, like=root)
        (os.replace if replace else os.link)(draft, root / name)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OpledgerError:
            raise
        except NotADirectoryError as error:
            raise WarehouseError(f"{self.location} is not a lake: it is not a folder.") from error
        except Exception as error:  # each filesystem has errors of its own
            raise WarehouseError(
                f"{self.location} could not be {verb}: {described(error, self.location)}"
            ) from None  # as a traceback would print the whole URL


def _mark(entry: os.DirEntry[str]) -> str:
    try:
        status = entry.stat(follow_symlinks=False)
    except FileNotFoundError:  # removed since it was listed
        return ""
    return f"{status.st_mtime_ns} {status.st_ino}"
