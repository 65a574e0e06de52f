"""Where a warehouse or a lake is."""

import os
import re
from pathlib import Path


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
