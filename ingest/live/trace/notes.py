"""Collects the facts and timers that a process stores with its capture."""

from collections.abc import Mapping

from ...readers.notes import Notes
from ...stage import storable
from .timers import Timer


def take_notes(regions: list[Timer], facts: Mapping[str, object]) -> Notes:
    notes = Notes({key: storable(str(value)) for key, value in facts.items() if value is not None})
    for timer in regions:
        try:
            elapsed = timer.elapsed_ns()
        except Exception as error:
            message = f"A use of the timer {timer.name!r} is left out. {error}"
            notes.warnings.append(("region_lost", message))
        else:
            notes.regions.setdefault(str(timer.name), []).append(elapsed)
    return notes
