"""What a process knows beside its capture, as plain data that another process can store."""

from collections import defaultdict
from dataclasses import dataclass, field

from ...stage import Stage, storable
from ..environment import describe_environment
from ..measured import add_timings
from .timers import Timer


@dataclass
class Notes:
    properties: dict[str, str] = field(default_factory=dict)
    regions: dict[str, list[float]] = field(default_factory=dict)
    warnings: list[tuple[str, str]] = field(default_factory=list)


def take_notes(regions: list[Timer], **properties: object) -> Notes:
    facts = describe_environment() | properties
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


def add_notes(stage: Stage, of_processes: list[Notes]) -> None:
    samples: defaultdict[str, list[float]] = defaultdict(list)
    for notes in of_processes:
        stage.add_properties(notes.properties)
        for code, message in notes.warnings:
            stage.warn(code, message)
        for name, times in notes.regions.items():
            samples[name] += times
    for name, times in samples.items():
        add_timings(stage, f"region:{name}", times)
