"""A filesystem through which DuckDB can read a lake's visible files, and do nothing else."""

from datetime import UTC, datetime
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from .folder import Folder

ROOT = "opledger://data/"


class LakeFileSystem(AbstractFileSystem):  # type: ignore[misc]
    protocol = "opledger"
    cachable = False

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._system = folder.system or LocalFileSystem()
        self._prefix = folder.address("data") + "/"
        self._addresses: dict[str, str] = {}
        self._sizes: dict[str, int] = {}

    def allow(self, address: str) -> str:
        """Gives the URL by which DuckDB may now read the file."""
        url = ROOT + address.removeprefix(self._prefix)
        self._addresses[url] = address
        return url

    def glob(self, path: str, *_: object, **__: object) -> list[str]:
        return [path] if self.isfile(path) else []

    def isfile(self, path: str) -> bool:
        return self.unstrip_protocol(path) in self._addresses

    def info(self, path: str, **_: object) -> dict[str, Any]:
        address = self._address(path)
        if address not in self._sizes:
            self._sizes[address] = self._system.size(address)
        return {"name": path, "size": self._sizes[address], "type": "file"}

    def modified(self, path: str) -> datetime:
        """Any fixed time will do, as a file is named by its content."""
        return datetime(2000, 1, 1, tzinfo=UTC)

    def _open(self, path: str, mode: str = "rb", **_: object) -> Any:
        if mode != "rb":
            raise PermissionError(f"{path} is read-only")
        return self._system.open(self._address(path), block_size=1 << 20)

    def _address(self, path: str) -> str:
        if not self.isfile(path):
            raise FileNotFoundError(path)
        return self._addresses[self.unstrip_protocol(path)]
