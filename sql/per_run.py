"""Runs the per-run models over a stage's raw tables. docs/architecture.md describes them."""

import logging
import re
import time
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from .connections import Connection

log = logging.getLogger("opledger.models")

ROOT = Path(__file__).with_name("models")
# Each folder in `dialects` is a stage too.
STAGES = ("raw", "contract", "dialects", "nesting", "timing", "steps", "idle", "results")
# In a stage of fewer bytes, neither these nor dropping scratch tables early are worth their time.
_LARGE = 64 << 20
_OPTIMIZERS_FOR_LARGE = "statistics_propagation,join_filter_pushdown,common_subplan"

_READS = re.compile(r"\n-- reads: (.*(?:\n--   .*)*)")
_WHEN = re.compile(r"\n-- when: (.*(?:\n--   .*)*)")
_TARGET = re.compile(r"\n(CREATE TABLE|CREATE VIEW|INSERT INTO) ([\w.]+)")
_DECLARATION = re.compile(r"\nCREATE TABLE [\w.]+ \(.*?\);\n", re.DOTALL)


@dataclass(frozen=True)
class Model:
    """One file. It makes a relation, adds rows to a table, or defines macros."""

    name: str
    stage: str
    reads: tuple[str, ...]
    when: str | None
    """A query. If it finds no row the model is skipped, as planning it would be wasted."""
    target: str | None
    creates: str | None
    """TABLE or VIEW."""
    declaration: str
    """An empty table, which is made even if the model is skipped."""
    body: str


def run_models(stage: Connection) -> None:
    """A model is also skipped if a relation that it reads was never made."""
    schemas = {
        model.target.partition(".")[0] for model in models() if model.target and model.creates
    }
    stage.execute("".join(f"CREATE SCHEMA {schema};" for schema in schemas))
    holds = cache(lambda query: bool(stage.execute(f"{query} LIMIT 1").fetchall()))
    is_large = holds(f"SELECT 1 FROM duckdb_memory() HAVING sum(memory_usage_bytes) > {_LARGE}")
    if not is_large:
        stage.execute(f"SET disabled_optimizers = '{_OPTIMIZERS_FOR_LARGE}'")
    missing: set[str | None] = set()
    for model, spent in zip(models(), _spent_after_each(), strict=True):
        started = time.perf_counter()
        if missing.isdisjoint(model.reads) and (model.when is None or holds(model.when)):
            stage.execute(model.declaration + model.body)
            log.debug("%s took %.0f ms", model.name, 1000 * (time.perf_counter() - started))
        elif model.declaration:
            stage.execute(model.declaration)
        elif model.creates:
            missing.add(model.target)
        for table in spent - missing if is_large else ():
            stage.execute(f"DROP TABLE {table}")
    stage.execute("RESET disabled_optimizers")


@cache
def models() -> tuple[Model, ...]:
    """Stage by stage, and within one after every model that writes what it reads."""
    stages: dict[str, list[Model]] = {}
    for folder in STAGES:
        for model in sorted(map(_parse, (ROOT / folder).rglob("*.sql")), key=lambda m: m.stage):
            stages.setdefault(model.stage, []).append(model)
    return tuple(model for stage in stages.values() for model in _in_order(stage))


def _parse(path: Path) -> Model:
    text, parts = path.read_text("utf-8"), path.parts[len(ROOT.parts) :]
    reads, when, target = (each.search(text) for each in (_READS, _WHEN, _TARGET))
    declaration = _DECLARATION.search(text)
    return Model(
        name="/".join(parts).removesuffix(".sql"),
        stage="/".join(parts[:-1][:2]),
        reads=tuple(re.findall(r"[\w.]+", reads[1])) if reads else (),
        when=when[1].replace("\n--  ", "") if when else None,
        target=target[2] if target else None,
        creates=target[1].split()[1] if target and target[1] != "INSERT INTO" else None,
        declaration=declaration[0] if declaration else "",
        body=text[declaration.end() :] if declaration else text,
    )


def _in_order(stage: list[Model]) -> list[Model]:
    by_name = {model.name: model for model in sorted(stage, key=lambda model: model.name)}
    needs = {
        name: [
            other.name
            for other in by_name.values()
            if model.target
            and other is not model
            and (
                other.target is None  # macros
                or other.target in model.reads
                or (other.creates and other.target == model.target)
            )
        ]
        for name, model in by_name.items()
    }
    return [by_name[name] for name in TopologicalSorter(needs).static_order()]


@cache
def _spent_after_each() -> list[set[str]]:
    """The scratch tables that no later model uses. Some are as large as the events."""
    behind: dict[str | None, set[str | None]] = {}
    last_use: dict[str | None, int] = {}
    for place, model in enumerate(models()):
        used = {model.target}.union(*(behind.get(name, {name}) for name in model.reads))
        if model.creates == "VIEW":
            behind[model.target] = used
        last_use |= dict.fromkeys(used, place)
    spent: list[set[str]] = [set() for _ in models()]
    for model in models():
        if model.target and model.creates == "TABLE":
            spent[last_use[model.target]].add(model.target)
    return spent
