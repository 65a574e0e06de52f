"""Unites what several warehouses say of one run: its model, device kind, peaks and labels."""

import logging
from collections.abc import Iterable
from typing import Any

from ..store.runs import Description

log = logging.getLogger("opledger")

Row = dict[str, Any]
# Each thing said, by one of the fields, or by `label.` and a label's key.
Said = dict[str, str | float]

_FIELDS = ("model", "given_device_kind", "given_tflops", "given_bandwidth_gbs")
_LAKE_INGEST = "lake ingest"


def speaker(ingested_at: object) -> str:
    """When it stored a run tells a warehouse from another that has the same capture."""
    return str(ingested_at)


def said_in(row: Row) -> Said:
    labels = {f"label.{key}": value for key, value in (row["labels"] or {}).items()}
    return {**{key: row[key] for key in _FIELDS if row[key]}, **labels}


def with_row(heard: dict[str, Said], row: Row, earlier: Iterable[str]) -> dict[str, Said]:
    """A warehouse speaks anew, also for the `earlier` times that it held the run."""
    ours = speaker(row["ingested_at"])
    renamed = dict.fromkeys(earlier, ours)
    return {renamed.get(who, who): said for who, said in heard.items()} | {ours: said_in(row)}


def with_flags(heard: dict[str, Said], given: Description) -> dict[str, Said]:
    """What `lake ingest` is told holds at once, and outlasts exports that do not contradict it."""
    flags: dict[str, object] = {"model": given.model, "given_device_kind": given.device_kind}
    flags |= {f"label.{key}": value for key, value in given.labels.items()}
    said: Said = {key: str(value) for key, value in flags.items() if value is not None}
    return heard | {who: heard.get(who, {}) | said for who in (next(iter(heard)), _LAKE_INGEST)}


def united(heard: dict[str, Said]) -> Row:
    """As columns of the run's row."""
    said = {key: value for each in reversed(heard.values()) for key, value in each.items()}
    labels = {key.removeprefix("label."): said[key] for key in sorted(said.keys() - _FIELDS)}
    return {**{key: said.get(key) or None for key in _FIELDS}, "labels": labels}


def warn_if_overruled(ours: Row, published: Row) -> None:
    theirs = said_in(published)
    if lost := [key for key, value in said_in(ours).items() if theirs.get(key) != value]:
        log.warning(
            "Another warehouse exported %s first, so the lake keeps that one's %s.",
            ours["name"],
            ", ".join(key.replace(".", " ", 1).replace("given_", "") for key in lost),
        )
