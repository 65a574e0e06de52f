"""Downloads the profiles at a URL, through fsspec."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from ...sql.engine.errors import CaptureError
from ...sql.engine.url_secrets import described, without_secrets
from ...sql.lake.folder import filesystem
from .. import limits
from ..readers import unpacking
from ..readers.formats import HEAD_BYTES, claimed_by
from .sources import Source, is_worth_copying, scratch_file

# Looking inside a remote file costs a request, so in a tree only these are looked into.
_WORTH_A_LOOK = (".pb", ".json", ".csv", ".txt", ".riegeli", ".sqlite", ".db", *unpacking.SUFFIXES)


def download(url: str, scratch: Path) -> list[Source]:
    system, root = filesystem(url, CaptureError)
    shown = without_secrets(url.partition("?")[0]).rstrip("/")
    try:
        if not url.endswith("/") and (details := system.info(root))["type"] == "file":
            return [_fetch(system, root, details, shown, scratch, is_named=True)]
        found = []
        for path, details in sorted(system.find(root, detail=True).items()):
            shown_as = f"{shown}/{path.removeprefix(root.rstrip('/')).lstrip('/')}"
            if claimed_by(path) or (
                path.endswith(_WORTH_A_LOOK) and is_worth_copying(path, _head(system, path))
            ):
                found.append(_fetch(system, path, details, shown_as, scratch, is_named=False))
        return found
    except CaptureError:
        raise
    # From None, as a traceback would print the whole URL.
    except FileNotFoundError:
        raise CaptureError(f"{shown} does not exist, or cannot be reached.") from None
    except Exception as error:  # each filesystem has errors of its own
        raise CaptureError(f"{shown} cannot be read: {described(error, url)}") from None


def subtrees(url: str) -> list[str]:
    """The outermost folders under a URL that may hold profiles, to be downloaded apart."""
    try:
        system, root = filesystem(url, CaptureError)
        paths = [] if "?" in url or system.isfile(root) else system.find(root)
    except Exception:  # `download` says what is wrong
        return []
    folders = {
        PurePosixPath(path.removeprefix(root.rstrip("/")).lstrip("/")).parent
        for path in paths
        if claimed_by(path) or path.endswith(_WORTH_A_LOOK)
    }
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    return [f"{url.rstrip('/')}/{folder}/" for folder in outermost if folder.parts]


def _head(system: Any, path: str) -> bytes:
    return bytes(system.cat_file(path, start=0, end=HEAD_BYTES)[:HEAD_BYTES])


def _fetch(
    system: Any, path: str, details: dict[str, Any], shown_as: str, scratch: Path, *, is_named: bool
) -> Source:
    try:
        limits.check_size(details.get("size") or 0)
    except CaptureError as error:
        raise CaptureError(f"{shown_as} {error}.") from error
    local = scratch_file(scratch)
    system.get_file(path, str(local))
    with suppress(NotImplementedError):
        modified = system.modified(path).timestamp()
        os.utime(local, (modified, modified))
    return Source(local, shown_as, is_named)
