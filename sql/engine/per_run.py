"""Runs the per-run models over a stage's raw tables. docs/architecture.md describes them."""

import importlib
import logging
import re
import time
from dataclasses import dataclass
from functools import cache, partial
from graphlib import TopologicalSorter
from pathlib import Path

from ..classes import functions
from .catalog import reads_of
from .connections import Connection
from .machine import release_freed_memory
from .task_graph import Task, run_tasks

log = logging.getLogger("opledger.models")

ROOT = Path(__file__).parents[1] / "models"
# The models' folders, in the order in which they run. Each subfolder of `dialects` runs as one.
FOLDERS = (
    *("raw", "contract", "dialects", "damage", "repairs", "nesting", "timing"),
    *("steps", "idle", "breakdown", "results"),
)
# A smaller stage uses one thread, as each model ends before others have woken to help.
_SMALL = 16 << 20
# A smaller stage skips these optimizers and keeps its scratch tables, as neither saves time there.
_LARGE = 64 << 20
_OPTIMIZERS_FOR_LARGE = "statistics_propagation,join_filter_pushdown,common_subplan"
# A larger stage runs one model at a time: it keeps every core busy, and two need too much memory.
_HUGE = 300 << 20
_MOST_AT_ONCE = 4

_WHEN = re.compile(r"\n-- when: (.*(?:\n--   .*)*)")
_TARGET = re.compile(r"\n(CREATE TABLE|CREATE VIEW|INSERT INTO|DELETE FROM) ([\w.]+)")
_GIVEN = re.compile(r"\n-- given: (\w+)")
_SWEEP = re.compile(r"\n-- sweep: (.*)")
_COUNTED = re.compile(r"\b(\w+)_so_far\(")
_DECLARATION = re.compile(r"\nCREATE TABLE [\w.]+ (\(.*?\)|AS\n[^;]* WHERE FALSE);\n", re.DOTALL)


@dataclass(frozen=True)
class Model:
    """One file. It makes a relation, adds rows to a table, or defines macros."""

    name: str
    folder: str
    reads: tuple[str, ...]
    when: str | None
    """A query. If it finds no row the model is skipped, as planning it would be wasted."""
    given: str | None
    sweep: tuple[str, ...]
    """A module of sql/sweeps and the relations that it reads. Its rows are the table `swept`."""
    target: str | None
    creates: str | None
    """TABLE or VIEW."""
    declaration: str
    """An empty table, which is made even if the model is skipped."""
    body: str


def declare(stage: Connection) -> None:
    """Makes the models' empty tables and macros. They need no data, so a reader may be at work."""
    schemas = {
        model.target.partition(".")[0] for model in models() if model.target and model.creates
    }
    statements = [
        *(f"CREATE SCHEMA {schema};" for schema in schemas),
        *(model.declaration for model in models()),
        *(model.body for model in models() if model.target is None),
    ]
    stage.execute(f"BEGIN; {''.join(statements)} COMMIT")


def run_models(stage: Connection) -> None:
    """Runs the models, in a stage on which `declare` was called. A model is skipped if its `when`
    finds no row, or if a relation that it reads was never made."""
    release_freed_memory()
    functions.define(stage)
    ((size, threads),) = stage.execute(
        "SELECT sum(memory_usage_bytes), current_setting('threads') FROM duckdb_memory()"
    ).fetchall()
    if size < _LARGE:
        stage.execute(f"SET disabled_optimizers = '{_OPTIMIZERS_FOR_LARGE}'")
    if size < _SMALL:
        stage.execute("SET threads = 1")
    runner, tasks = _Runner(), []
    for model, (used, unneeded) in zip(models(), _uses(), strict=True):
        if model.target and model.body.strip():
            tasks.append(Task(partial(runner.run, model), used, model.target))
        if size >= _LARGE:
            tasks += [Task(partial(runner.drop, table), frozenset(), table) for table in unneeded]
    run_tasks(stage, tasks, min(threads, _MOST_AT_ONCE) if size < _HUGE else 1)
    stage.execute(f"RESET disabled_optimizers; SET threads = {threads}")


def _loops(cursor: Connection) -> str:
    from ..loops.devices import loops_as_json  # which needs NumPy, unlike most commands

    return loops_as_json(cursor)


# What SQL cannot compute. A model that names one gets its result as a parameter.
_GIVEN_FUNCTIONS = {"loops": _loops}


def _execute(model: Model, cursor: Connection) -> None:
    if not model.sweep:
        cursor.execute(model.body, [_GIVEN_FUNCTIONS[model.given](cursor)] if model.given else [])
        return
    name, *relations = model.sweep
    for batch in importlib.import_module(f"..sweeps.{name}", __package__).sweep(cursor, *relations):
        cursor.register("swept", batch)
        cursor.execute(model.body)
        cursor.unregister("swept")


class _Runner:
    def __init__(self) -> None:
        self._missing: set[str | None] = set()
        self._answers: dict[str, bool] = {}

    def run(self, model: Model, cursor: Connection) -> None:
        started = time.perf_counter()
        if self._missing.isdisjoint(model.reads) and self._holds(model.when, cursor):
            _execute(model, cursor)
            if model.sweep or model.given:
                release_freed_memory()
            log.debug("%s took %.0f ms", model.name, 1000 * (time.perf_counter() - started))
        elif model.creates and not model.declaration:
            self._missing.add(model.target)

    def drop(self, table: str, cursor: Connection) -> None:
        if table not in self._missing:
            cursor.execute(f"DROP TABLE {table}")

    def _holds(self, query: str | None, cursor: Connection) -> bool:
        if query and query not in self._answers:
            self._answers[query] = bool(cursor.execute(f"{query} LIMIT 1").fetchall())
        return not query or self._answers[query]


@cache
def models() -> tuple[Model, ...]:
    """The models in running order: folder by folder, and each after those that write what it reads.
    A dialect's model that reads `damage.spans` runs with the folder `repairs`."""
    groups: dict[str, list[Model]] = {}
    waiting: list[Model] = []
    for folder in FOLDERS:
        for model in sorted(map(_parse, (ROOT / folder).rglob("*.sql")), key=lambda m: m.folder):
            waits = folder == "dialects" and "damage.spans" in model.reads
            (waiting if waits else groups.setdefault(model.folder, [])).append(model)
    groups["repairs"] += waiting
    return tuple(model for group in groups.values() for model in _in_order(group))


def _parse(path: Path) -> Model:
    text, parts = path.read_text("utf-8"), path.parts[len(ROOT.parts) :]
    when, given, sweep, target = (each.search(text) for each in (_WHEN, _GIVEN, _SWEEP, _TARGET))
    declaration = _DECLARATION.search(text)
    return Model(
        name="/".join(parts).removesuffix(".sql"),
        folder="/".join(parts[:-1][:2]),
        reads=reads_of(text),
        when=when[1].replace("\n--  ", "") if when else None,
        given=given[1] if given else None,
        sweep=tuple(re.findall(r"[\w.]+", sweep[1])) if sweep else (),
        target=target[2] if target else None,
        creates=target[1].split()[1] if target and target[1].startswith("CREATE") else None,
        declaration=declaration[0] if declaration else "",
        body=text[declaration.end() :] if declaration else text,
    )


def _in_order(group: list[Model]) -> list[Model]:
    by_name = {model.name: model for model in sorted(group, key=lambda model: model.name)}
    needs = {
        name: [
            other.name
            for other in by_name.values()
            if other is not model
            and (other.target in model.reads or (other.creates and other.target == model.target))
        ]
        for name, model in by_name.items()
    }
    return [by_name[name] for name in TopologicalSorter(needs).static_order()]


@cache
def _uses() -> list[tuple[frozenset[str], list[str]]]:
    """For each model, all that it reads, even through views and macros; and the scratch tables that
    no later model uses. Some are as large as the events."""
    read_by_view: dict[str, frozenset[str]] = {}
    last_use: dict[str, int] = {}
    uses = []
    for place, model in enumerate(models()):
        named = {*model.reads, *(f"contract.{n}" for n in _COUNTED.findall(model.body))}
        used = frozenset(named).union(*(read_by_view.get(name, ()) for name in named))
        if model.target and model.creates == "VIEW":
            read_by_view[model.target] = used
        last_use |= dict.fromkeys([*used, model.target or model.name], place)
        uses.append((used, list[str]()))
    for model in models():
        if model.target and model.creates == "TABLE":
            uses[last_use[model.target]][1].append(model.target)
    return uses
