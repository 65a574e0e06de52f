"""Merges what several warehouses say of one run: its model, device kind, peaks and labels."""

import logging
from collections.abc import Iterable
from typing import Any

from ..store.runs import Description

log = logging.getLogger("opledger")

Row = dict[str, Any]
# One warehouse's values, keyed by one of _FIELDS, or by `label.` and a label's key.
Fields = dict[str, str | float]

_FIELDS = ("model", "given_device_kind", "given_tflops", "given_bandwidth_gbs")
_LAKE_INGEST = "lake ingest"


def warehouse_key(ingested_at: object) -> str:
    """Identifies a warehouse by when it ingested the run, as two may have the same capture."""
    return str(ingested_at)


def fields_of(row: Row) -> Fields:
    labels = {f"label.{key}": value for key, value in (row["labels"] or {}).items()}
    return {**{key: row[key] for key in _FIELDS if row[key]}, **labels}


def with_row(
    by_warehouse: dict[str, Fields], row: Row, earlier: Iterable[str]
) -> dict[str, Fields]:
    """Replaces a warehouse's values, also under the `earlier` keys from before it removed the
    run."""
    ours = warehouse_key(row["ingested_at"])
    renamed = dict.fromkeys(earlier, ours)
    return {renamed.get(who, who): fields for who, fields in by_warehouse.items()} | {
        ours: fields_of(row)
    }


def with_flags(by_warehouse: dict[str, Fields], given: Description) -> dict[str, Fields]:
    """Adds the flags of `lake ingest`. They apply at once, and stay until an export contradicts
    them."""
    flags: dict[str, object] = {"model": given.model, "given_device_kind": given.device_kind}
    flags |= {f"label.{key}": value for key, value in given.labels.items()}
    fields: Fields = {key: str(value) for key, value in flags.items() if value is not None}
    return by_warehouse | {
        who: by_warehouse.get(who, {}) | fields for who in (next(iter(by_warehouse)), _LAKE_INGEST)
    }


def merged(by_warehouse: dict[str, Fields]) -> Row:
    """All the values as columns of the run's row. Where warehouses disagree, the first wins."""
    fields = {key: value for each in reversed(by_warehouse.values()) for key, value in each.items()}
    labels = {key.removeprefix("label."): fields[key] for key in sorted(fields.keys() - _FIELDS)}
    return {**{key: fields.get(key) or None for key in _FIELDS}, "labels": labels}


def warn_if_overruled(ours: Row, published: Row) -> None:
    theirs = fields_of(published)
    if lost := [key for key, value in fields_of(ours).items() if theirs.get(key) != value]:
        log.warning(
            "Another warehouse exported %s first, so the lake keeps that one's %s.",
            ours["name"],
            ", ".join(key.replace(".", " ", 1).replace("given_", "") for key in lost),
        )
