"""Deletes runs from a lake, with every trace of their names and labels."""

from collections.abc import Iterable

from . import compacting, contents, index, removals
from .manifests import Lake


def remove(lake: Lake, run_ids: list[str]) -> None:
    """A run is gone once it is marked, so one that is half deleted is never seen."""
    held = contents.Contents(lake).by_run if run_ids else {}
    for run_id in run_ids:
        lake.upgrade_marker()
        digests = held[run_id].digests if run_id in held else ()
        with index.noting(lake.folder, run_id):
            removals.mark_removed(
                lake.folder, run_id, removals.state_of(lake.folder, run_id), digests
            )
    _erase(lake, run_ids)


def finish_removals(lake: Lake) -> None:
    """Finishes removals that were interrupted. They are known by the manifest, which is deleted
    last."""
    gone = {run_id for run_id, state in removals.states(lake.folder).items() if state.is_removed}
    _erase(lake, gone.intersection(lake.run_ids()))


def _erase(lake: Lake, run_ids: Iterable[str]) -> None:
    if run_ids := list(run_ids):
        compacting.replace_all_indexes(lake)
    for run_id in run_ids:
        lake.delete_run_files(run_id)
