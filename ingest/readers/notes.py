"""What a process knows beside its capture, and the file that keeps it until the capture is stored."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from ...sql.engine.errors import CaptureError
from ..stage import Stage, storable
from . import text
from .files import CaptureFile, Progress

_SUBJECTS = "opledger_notes_on"


@dataclass
class Notes:
    properties: dict[str, str] = field(default_factory=dict)
    regions: dict[str, list[float]] = field(default_factory=dict)
    warnings: list[tuple[str, str]] = field(default_factory=list)


def add_notes(stage: Stage, of_processes: list[Notes]) -> None:
    samples: defaultdict[str, list[float]] = defaultdict(list)
    for notes in of_processes:
        stage.add_properties(notes.properties)
        for code, message in notes.warnings:
            stage.warn(code, message)
        for name, times in notes.regions.items():
            samples[storable(name)] += times
    for name, times in samples.items():
        stage.add_timings(f"region:{name}", times)


def write(files: Sequence[CaptureFile], of_processes: list[Notes]) -> None:
    """Writes the notes beside the files. It names those by digest, so it never applies to another
    capture."""
    digests = [file.digests().content for file in files]
    content = {_SUBJECTS: digests, "processes": list(map(asdict, of_processes))}
    files[0].path.with_name("opledger-notes.json").write_text(json.dumps(content), "utf-8")


def subjects(file: CaptureFile) -> set[str]:
    """The digests of the files that they are about."""
    return _parse(file)[0]


def read(file: CaptureFile, stage: Stage, _: Progress) -> None:
    add_notes(stage, _parse(file)[1])


def _parse(file: CaptureFile) -> tuple[set[str], list[Notes]]:
    try:
        content = json.loads(text.decode(b"".join(file.chunks())))
        return set(content[_SUBJECTS]), [
            Notes(
                dict(each["properties"]),
                {name: list(map(round, times)) for name, times in each["regions"].items()},
                [(str(code), str(message)) for code, message in each["warnings"]],
            )
            for each in content["processes"]
        ]
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise CaptureError("is damaged: it is not as opledger wrote it") from error
