"""Finds the captures under the paths that the user gave."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from opledger.ingest.readers import FORMATS, HEAD_BYTES, CaptureFile
from opledger.sql.errors import CaptureError

_TIMESTAMP_FOLDER = re.compile(r"\d{4}(_\d\d){5}")


@dataclass(frozen=True)
class Capture:
    """The files of one run: one per host."""

    name: str
    files: tuple[CaptureFile, ...]


def find_captures(paths: Iterable[Path]) -> Iterator[Capture | CaptureError]:
    """Each capture folder's capture, or why it cannot be read. Files given by name are grouped
    by folder in the same way."""
    folders: dict[Path, dict[Path, bool]] = defaultdict(dict)
    for path in paths:
        if path.is_dir():
            found = [file for file in _walk(path) if _is_candidate(file)]
            for file in found:
                folders[file.parent.resolve()].setdefault(file, False)
            if not found:
                yield CaptureError(f"{path} holds no profile: no *.xplane.pb is under it.")
        elif path.exists():
            folders[path.parent.resolve()][path] = True
        else:
            yield CaptureError(f"{path} does not exist.")
    for folder, members in folders.items():
        try:
            files = tuple(_identify(path) for path in sorted(members))
        except CaptureError as error:
            yield error
        else:
            yield Capture(_default_name(folder, files, any(members.values())), files)


def _walk(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders.sort()
        yield from (Path(folder, name) for name in sorted(names))


def _is_candidate(path: Path) -> bool:
    return any(path.name.endswith(kind.suffixes) for kind in FORMATS)


def _identify(path: Path) -> CaptureFile:
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise CaptureError(
            f"{path} cannot be read: {error.strerror}. Nothing was stored."
        ) from error
    for kind in FORMATS:
        if kind.signature.match(head):
            return CaptureFile(path, kind, str(path))
    cause = "is not a profile that opledger reads" if head else "is empty (0 bytes)"
    raise CaptureError(f"{path} {cause}. Nothing was stored.")


def _default_name(folder: Path, files: tuple[CaptureFile, ...], given_by_name: bool) -> str:
    if _TIMESTAMP_FOLDER.fullmatch(folder.name) and folder.parent.name == "profile":
        return f"{folder.parent.parent.parent.name}-{folder.name}".lstrip("-")
    return files[0].host if given_by_name or not folder.name else folder.name
