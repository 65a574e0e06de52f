"""The ways to store captures. It loads the whole loader, so a query never imports it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..ingest.find.joining import Joining as Joining
from ..ingest.find.sources import Source
from ..ingest.load import trees
from ..ingest.load.watching import Watcher
from ..sql.engine.errors import CaptureError, OpledgerError
from ..sql.store.runs import Description, Run


def ingest_each(
    path: Path,
    paths: Iterable[str],
    progress: Callable[[str, float], None],
    joining: Joining,
    restore: bool,
    **described: Any,
) -> Iterator[Run | CaptureError]:
    """As `Ledger.ingest`, with each outcome as soon as it is known."""
    return trees.load_paths(
        path, paths, Description(**described), progress, joining, restore=restore
    )


def ingest_as(path: Path, shown_as: Mapping[str, str], **described: Any) -> list[Run]:
    """As `Ledger.ingest`, for files that the user knows by other names than their paths.
    Each was chosen by hand, so it brings back what was pruned or removed. One without ops is
    refused, as it would become `latest` with nothing to show."""
    files = [Source(Path(file), shown, is_named=True) for file, shown in shown_as.items()]
    return trees.runs_or_error(
        trees.load_paths(path, files, Description(**described), restore=True, needs_ops=True)
    )


def watch(
    path: Path, folders: Sequence[str], joining: Joining, **described: Any
) -> Iterator[Run | OpledgerError]:
    """Stores new captures for ever."""
    return Watcher(path, folders, Description(**described), joining).follow()
