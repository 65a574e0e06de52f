"""Turns what the user named into local files: walks folders, downloads, and unpacks archives."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...sql.engine.errors import CaptureError
from . import archives, remote
from .sources import Source, is_remote, walk


def gather(locations: Iterable[str | Source], scratch: Path) -> Iterator[Source | CaptureError]:
    for location in locations:
        try:
            seen = [
                inner
                for each in _files_at(location, scratch)
                for inner in (
                    archives.unpack(each, scratch) if archives.is_archive(each) else [each]
                )
            ]
        except CaptureError as error:
            yield error
            continue
        yield from (found := [each for each in seen if each.is_wanted])
        if not found:
            shown = location if isinstance(location, str) else location.shown_as
            yield CaptureError(f"{shown} holds no profile that opledger reads.{_hint(seen)}")


def _hint(seen: list[Source]) -> str:
    """What to do with the first file that is another tool's."""
    for source in seen:
        with suppress(CaptureError, OSError):
            if refusal := source.refusal():
                return f" {source.name} {refusal}."
    return ""


def _files_at(location: str | Source, scratch: Path) -> Iterable[Source]:
    if isinstance(location, Source):
        return [location]
    if is_remote(location):
        return remote.download(location, scratch)
    path = Path(location)
    if path.is_dir():
        return (Source(file, str(file)) for file in walk(path))
    if not path.is_file():
        raise CaptureError(
            f"{path} {'is not a regular file' if path.exists() else 'does not exist'}."
        )
    return [Source(path, str(path), is_named=True)]
