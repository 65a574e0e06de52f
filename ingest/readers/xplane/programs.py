"""Adds a compiled program to a stage, with its HLO."""

from collections.abc import Iterable

import numpy as np

from ...columns import column_of
from ...stage import Stage
from .hlo import Columns, HloError


def add(
    stage: Stage,
    host_id: int | None,
    name: str,
    program_id: int,
    digest: bytes,
    tables: Iterable[tuple[str, Columns]],
    shown_as: str,
) -> int:
    """Gives its module's id. `tables` are read only if no module has had this digest."""
    module_id, is_new = stage.shared_id("module_id", digest)
    try:
        for table, columns in tables if is_new else ():
            if count := len(next(iter(columns.values()), ())):
                flat = {k: column_of(v) if isinstance(v, list) else v for k, v in columns.items()}
                stage.add_buffers(table, {**flat, "module_id": np.full(count, module_id)})
    except HloError:
        stage.delete_rows("_hlo_instructions", "module_id", module_id)
        stage.warn("damaged_hlo", f"{shown_as} is damaged.")
    row = {"program_id": program_id, "name": name, "module_id": module_id}
    stage.add_rows("_hlo_programs", [{"host_id": host_id, **row}])
    return module_id
