"""Stores what a live collector measured, as a run."""

import os
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from ...sql import warehouse
from ...sql.engine.locations import locate
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ..load import storing
from ..load.identity import Identity
from ..stage import Stage
from .environment import describe_checkout, describe_jax


class _HasPath(Protocol):
    path: Path


Warehouse = str | os.PathLike[str] | _HasPath | None


def warehouse_path(db: Warehouse) -> Path:
    return locate(db if db is None or isinstance(db, str | os.PathLike) else db.path)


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
    # There are no files to hash, and measuring twice gives two runs.
    identity = Identity(secrets.token_hex(8))
    with Stage() as stage:
        stage.source = source
        stage.begin_run(identity.run_id)
        fill(stage)
        stage.add_properties({**describe_jax(), **describe_checkout(), **(properties or {})})
        name = f"{description.model or subject}-{source}-{now:%Y_%m_%d_%H_%M_%S}"
        stage.end_run(name, description.program, now)
        stage.compute()
        return storing.store(path, stage.connection, [identity], description)[0]
