"""The op views over a part of a run: its steady steps, or one program.

The views' own SQL is put in front of the query, over a narrower `_ops`, so that ranks and shares
have one definition.
"""

from dataclasses import dataclass

from ...sql import catalog, per_run
from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.queries import Query, fetch
from ...sql.store.runs import Run

_VIEWS = (
    *("_framework_ops", "_framework_op_rankings", "op_stats", "op_stats_no_idle", "_rollups"),
    *(
        "op_type_stats",
        "category_stats",
        "scope_stats",
        "layer_stats",
        "source_stats",
        "hlo_op_stats",
    ),
)

_PROGRAMS = """\
SELECT
    program,
    bool_or(steady_occurrences > 0) AS is_in_steps,
    (SELECT sum(executions) FROM _programs AS p WHERE p.run_id = $1 AND p.program = o.program)
FROM _ops AS o
WHERE run_id = $1 AND side = 'device'
GROUP BY program
ORDER BY sum(wall_ps) DESC"""

_SCALED = """\
SELECT * REPLACE (
    {occurrences} AS occurrences,
    {total} AS total_ps,
    {own} AS self_ps,
    {wall} AS wall_ps,
    flops * {occurrences} / occurrences AS flops,
    model_flops * {occurrences} / occurrences AS model_flops,
    bytes_accessed * {occurrences} / occurrences AS bytes_accessed
)
FROM _ops
WHERE run_id = ? AND side = 'device' AND {occurrences} > 0"""

_IDLE_PER_STEP = """
UNION ALL BY NAME
SELECT o.* REPLACE (t.idle_ps AS total_ps, t.idle_ps AS self_ps)
FROM _ops AS o JOIN _step_times AS t USING (run_id)
WHERE run_id = ? AND side = 'device' AND kind = 'idle' AND t.basis = 'step'"""


@dataclass(frozen=True)
class Focus:
    description: str
    ops: Query | None = None

    def apply(self, query: Query) -> Query:
        if self.ops is None:
            return query
        (scopes,) = (model for model in per_run.models() if model.target == "_scopes")
        parts = {
            "_ops": self.ops.text,
            "_scopes": scopes.body.partition("BY NAME")[2].rstrip(";\n"),
        }
        parts |= {name: catalog.views()[name].select for name in _VIEWS}
        defined = ",\n".join(f"{name} AS (\n{text}\n)" for name, text in parts.items())
        return Query(f"WITH {defined}\n{query.text}", [*self.ops.parameters, *query.parameters])


WHOLE = Focus("over its whole capture")


def choose(
    connection: Connection, run: Run, by: str, *, per_step: bool, program: str | None
) -> Focus:
    """A program that runs outside the steps, or in a run without any, is given per execution."""
    if by == "kernel":
        raise OpledgerError("Kernels are counted over the whole capture only. Try --by hlo.")
    ran = fetch(connection, Query(_PROGRAMS, [run.run_id])).rows
    only, chosen = "", []
    if program is not None:
        names = [name for name, *_ in ran if name]
        ran = [row for row in ran if row[0] == program] or [
            row for row in ran if row[0] == f"jit_{program}"
        ]
        if not ran:
            known = f"These did: {', '.join(names[:20])}." if names else "It has none."
            raise OpledgerError(f"No program named {program!r} ran in {run}. {known}")
        only, chosen = " AND program = ?", [ran[0][0]]
    what = f"{chosen[0]} " if chosen else ""
    if not per_step:
        ops = Query(f"FROM _ops WHERE run_id = ?{only}", [run.run_id, *chosen])
        return Focus(what + WHOLE.description, ops)

    ((basis, is_current),) = connection.execute(
        "SELECT step_basis, statistics_version > 1 FROM runs WHERE run_id = ?", [run.run_id]
    ).fetchall()
    if any(is_in_steps for _, is_in_steps, _ in ran):
        text = _SCALED.format(
            occurrences="steady_occurrences",
            total="steady_total_ps",
            own="steady_self_ps",
            wall="step_wall_ps" if basis == "step" else "execution_wall_ps",
        )
        idle = [] if chosen else [run.run_id]
        ops = Query(text + (only or _IDLE_PER_STEP), [run.run_id, *chosen, *idle])
        return Focus(f"{what}per steady {basis} and device", ops)
    if chosen and (executions := ran[0][2]):
        columns = {
            "occurrences": "occurrences",
            "total": "total_ps",
            "own": "self_ps",
            "wall": "wall_ps",
        }
        text = _SCALED.format(**{k: f"({v} / {executions:d})" for k, v in columns.items()})
        return Focus(f"{what}per execution and device", Query(text + only, [run.run_id, *chosen]))
    if basis != "capture" and not is_current:
        raise OpledgerError(f"{run} has no times per step yet. Run `opledger rebuild --outdated`.")
    raise OpledgerError(
        f"{run} has no ops in steady steps. Add --program NAME for one program's per execution."
    )
