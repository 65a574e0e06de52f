"""`optimize`, and its report."""

import json
import logging
import math
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, NamedTuple

from ...ingest.live import measured
from ...ingest.live.devices import find_device
from ...ingest.live.measured import Warehouse
from ...ingest.readers.reports.optimization_reports import add_report, rebuild_report
from ...ingest.stage import Stage
from ...sql import warehouse
from ...sql.engine import queries
from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query
from ...sql.store import runs
from ...sql.store.runs import Description, Run, RunRef
from ..ledger import Ledger

log = logging.getLogger("opledger")

Function = Callable[..., Any]
Transform = Callable[[Function], Function]

RTOL, ATOL, BUDGET_S = 1e-3, 1e-5, 60.0


@dataclass(frozen=True)
class OptimizationReport:
    run: Run
    speedup: float
    """The original's time over the returned function's."""
    optimizations: list[dict[str, Any]]
    """The run's rows of the `optimizations` view, which add a reason to what the JSON has."""
    _json: dict[str, Any] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(self._json)

    def to_json(self) -> str:
        return json.dumps(self._json, indent=2, ensure_ascii=False)


class Optimized(NamedTuple):
    function: Function
    report: OptimizationReport


def optimize(
    f: Function,
    /,
    *args: Any,
    changes: Mapping[str, Transform] | Iterable[Transform] = (),
    donate: bool = False,
    rtol: float = RTOL,
    atol: float = ATOL,
    device: Any = None,
    budget_s: float = BUDGET_S,
    db: Warehouse = None,
    name: str | None = None,
    model: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> Optimized:
    """Tries changes to `f(*args)`, stores the report as a run, and returns the best callable.

    Each of `changes` takes a function and returns one. `args` stay valid, and the returned
    function donates its arguments only if `donate` allows it.
    """
    import jax

    from ...ingest.live.optimize import optimizing
    from ...ingest.live.optimize.argument_copies import ArgumentCopies

    if not callable(f):
        raise OpledgerError(f"optimize needs a function first, not {type(f).__name__}.")
    for option, value in {"rtol": rtol, "atol": atol, "budget_s": budget_s}.items():
        if not (isinstance(value, int | float) and 0 <= value < math.inf):
            raise OpledgerError(f"{option} must be a finite number, 0 or more, not {value!r}.")
    own = _named(changes)
    path, description = measured.warehouse_path(db), Description(name, model, labels=labels or {})
    measured.check_storable(path, description)
    asked = None if device is None else find_device(device)
    arguments = ArgumentCopies(args, asked)
    used = asked or find_device(_device_of(args))
    subject, limits = _name_of(f), optimizing.Limits(donate, rtol, atol, budget_s)
    with jax.default_device(asked or find_device()):
        outcome = optimizing.Search(f, subject, arguments, limits).run(own, used.platform, args)

    hardware = {"device_type": used.platform, "microarchitecture": used.device_kind}
    report = {
        "software_context": [
            {"software": each, "version": metadata.version(each)} for each in ("jax", "jaxlib")
        ],
        "hardware_context": hardware,
        "user_config": json.dumps({**vars(limits), "changes": list(own)}, ensure_ascii=False),
        "diagnosis": {
            "model": model or subject,
            "test_data_source": "user provided",
            "shape_variation": "static",
            "message": " ".join(outcome.warnings.values()),
            "test_data_info": optimizing.describe_arguments(args),
        },
        "optimizations": outcome.steps,
        "overall": outcome.overall,
        "model_info": {"input_format": "jax_function"},
        "compatibility_list": [hardware],
    }

    def fill(stage: Stage) -> None:
        add_report(stage, report)
        stage.add_timings("predict", outcome.samples_ns)
        for code, message in outcome.warnings.items():
            stage.warn(code, message)
            log.warning("%s", message)

    facts = {"device_kind": used.device_kind}
    run = measured.store_measured(
        path, "optimize", description, fill, subject=subject, properties=facts
    )
    with warehouse.reading(path) as connection:
        overall, *steps = _rows(connection, run)
    stored = OptimizationReport(run, overall["speedup"], steps, report_of(Ledger(path), run))
    return Optimized(outcome.function, stored)


def report_of(ledger: Ledger, run: RunRef) -> dict[str, Any]:
    """A stored optimization report, as PAI-Blade's JSON."""
    with warehouse.reading(ledger.path) as connection:
        found = runs.resolve(connection, run)
        if not (rows := _rows(connection, found)):
            raise OpledgerError(f"Run {found.name!r} is not an optimization report.")
        properties = connection.execute(
            "SELECT key, value FROM _properties WHERE run_id = ? ORDER BY key", [found.run_id]
        )
        return rebuild_report(rows, properties.fetchall())


def _rows(connection: Connection, run: Run) -> list[dict[str, Any]]:
    text = "SELECT * EXCLUDE (run_id) FROM _optimizations WHERE run_id = ? ORDER BY position"
    return queries.fetch(connection, Query(text, [run.run_id])).records()


def _named(changes: Mapping[str, Transform] | Iterable[Transform]) -> dict[str, Transform]:
    if not isinstance(changes, Iterable):
        raise OpledgerError("changes must be a dict or a list, as {'remat': jax.checkpoint}.")
    pairs = changes.items() if isinstance(changes, Mapping) else ((_name_of(c), c) for c in changes)
    named: dict[str, Transform] = {}
    for key, change in pairs:
        if not callable(change):
            raise OpledgerError(f"The change {key!r} must take a function and return one.")
        if str(key) in named:
            raise OpledgerError(f"Two changes are named {key!r}. Pass a dict to name them.")
        named[str(key)] = change
    return named


def _name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def _device_of(args: tuple[Any, ...]) -> Any:
    """Where JAX will run a call, if its arguments decide that."""
    import jax

    placed = (x for x in jax.tree.leaves(args) if getattr(x, "committed", False))
    return next((min(x.devices(), key=lambda device: device.id) for x in placed), None)
