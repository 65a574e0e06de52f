"""One run summed up."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from ...sql.engine.connections import Connection
from ...sql.engine.displayed import Displayed, as_text
from ...sql.engine.queries import Table, fetch
from ...sql.store.runs import Run
from ..selects import focus, ops, paging, steps
from ..selects.overview import dots, queries
from . import versions

_TOP_OPS = 15


@dataclass(frozen=True, repr=False)
class Overview(Displayed):
    """Printed, it reads as `opledger show`. A notebook draws it with charts."""

    run: Run
    tables: dict[str, Table]
    ops_table: Table
    ops_focus: focus.Focus
    roofline_table: Table
    steps_table: Table
    left_out_table: Table

    @property
    def facts(self) -> dict[str, Any]:
        return self.tables["run"].records()[0]

    @property
    def warnings(self) -> list[str]:
        return [message for _, message in self.tables["warnings"].rows]

    def __repr__(self) -> str:
        return as_text(self)


def overview(connection: Connection, run: Run, *, charts: bool = True) -> Overview:
    part = focus.steps_or_whole(connection, run)
    ranked = ops.with_own_shares(ops.grouped(run.run_id, idle=False, part=part))
    of_charts = dots(run.run_id, part), steps.bars(run.run_id), steps.left_out(run.run_id)
    return Overview(
        run,
        tables(connection, run, without=("top_ops", "imbalance")),
        fetch(connection, paging.first_rows(ranked, _TOP_OPS)),
        part,
        *(fetch(connection, query) if charts else Table([], []) for query in of_charts),
    )


def tables(connection: Connection, run: Run, without: Container[str] = ()) -> dict[str, Table]:
    wanted = queries(run.run_id).items()
    found = {name: fetch(connection, query) for name, query in wanted if name not in without}
    hints = versions.hints(connection, [run])
    found["warnings"].rows.extend(("older_release", hint) for _, hint in hints)
    return found
