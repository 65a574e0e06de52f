"""Finds the op, layer or category that a user means to follow over a model's runs."""

from dataclasses import dataclass

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.suggestions import suggestion
from ..selects.changes import PART_ALIASES, PART_COLUMNS
from ..selects.conditions import Conditions

_LISTED = 8


@dataclass(frozen=True)
class Part:
    condition: str
    """With a placeholder for the name."""
    name: str


def find(connection: Connection, runs: Conditions, kind: str, text: str) -> Part:
    column = PART_COLUMNS[kind]
    rows = f"FROM _device_ops WHERE run_id IN (SELECT run_id FROM runs WHERE {runs})"
    exact = _part(kind, column, text)
    probe = f"SELECT 1 {rows} AND {exact.condition} LIMIT 1"
    if connection.execute(probe, [*runs.parameters, text]).fetchall():
        return exact  # without listing every name of every run
    listing = f"SELECT DISTINCT {column}, unnest([{column}, {PART_ALIASES[kind]}]) {rows}"
    names = set(connection.execute(listing, runs.parameters).fetchall())
    if kind == "scope":
        scopes = {start for _, scope in names for start in _starts(scope)}
        names = {pair for layer, scope in names for pair in _ancestors(layer, scope)}
    found = {key for key, name in names if name == text}
    if kind == "scope" and not found and text in scopes:
        return _part(kind, "scope", text)  # a loop or a helper, which is a scope but not a layer
    found = found or {key for key, name in names if text.lower() in name.lower()}
    if kind == "scope":
        found = {key for key in found if key.rpartition("/")[0] not in found}
    if text in found or len(found) == 1:
        return _part(kind, column, text if text in found else found.pop())
    if found:
        listed = ", ".join(sorted(found)[:_LISTED]) + (", ..." if len(found) > _LISTED else "")
        raise OpledgerError(f"{text!r} fits {len(found)} names. Choose one {kind}: {listed}")
    keys = [key for key, _ in names]
    hint = suggestion(text, keys) or f" `opledger ops --by {kind}` lists them."
    raise OpledgerError(f"These runs have no {kind} {text!r} on a device.{hint}")


def _part(kind: str, column: str, name: str) -> Part:
    condition = f"starts_with({column} || '/', ? || '/')" if kind == "scope" else f"{column} = ?"
    return Part(condition, name)


def _starts(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _ancestors(layer: str, scope: str) -> list[tuple[str, str]]:
    """The layer and each above it, with the start of the scope that ends in the same name."""
    scopes, pairs = iter(_starts(scope)), []
    for start in _starts(layer):
        last = start.rpartition("/")[2]
        pairs.append((start, next((each for each in scopes if each.endswith(last)), start)))
    return pairs
