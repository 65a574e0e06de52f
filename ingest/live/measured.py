"""Stores what a live collector measured, as a run."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from ...sql import warehouse
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ..load import loader
from ..stage import Stage
from .environment import describe_environment


def check_storable(path: Path, description: Description) -> None:
    """Raises now what would otherwise be found only after the measuring."""
    warehouse.refuse_lake(path)
    if path.exists():
        with warehouse.reading(path) as connection:
            runs.check_name_is_free(connection, description.name, "")


def store_measured(
    path: Path,
    source: str,
    description: Description,
    fill: Callable[[Stage], None],
    *,
    subject: str,
    properties: Mapping[str, object] | None = None,
) -> Run:
    """`fill` writes the raw rows. `subject` is the function's name, for the run's default name."""
    now = datetime.now(UTC)
    with Stage() as stage:
        stage.source = source
        fill(stage)
        stage.add_properties({**describe_environment(), **(properties or {})})
        loader.compute(stage, description.program, now)
        # There are no files to hash, and measuring twice gives two runs.
        identity = Counter([uuid.uuid4().hex])
        name = f"{description.model or subject}-{source}-{now:%Y_%m_%d_%H_%M_%S}"
        return loader.store(path, stage, loader.Contents(identity, identity), name, description)


def add_timings(stage: Stage, phase: str, nanoseconds: Iterable[float]) -> None:
    stage.add_rows(
        "_timing_samples",
        (
            {"phase": phase, "sample": sample, "duration_ps": round(1000 * time)}
            for sample, time in enumerate(nanoseconds)
        ),
    )
