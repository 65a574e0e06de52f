"""Reads the measures that a verdict rests on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, Table, fetch
from . import programs, series
from .baselines import Baseline
from .noise import Sample, Times
from .series import Record
from .verdict import Measures, Program, Verdict

Samples = Mapping[str, Sample]
"""One time, by run."""

# How often each program ran, without names, as programs may have been renamed. Runs without
# programs, as in eager TensorFlow or another tool's report, use their ops' occurrences.
_COUNTS = """SELECT coalesce(
    (SELECT list(executions ORDER BY executions) FROM program_stats WHERE run_id = $1),
    (SELECT [sum(occurrences)] FROM _ops WHERE run_id = $1 AND side = 'device')
)"""

# A slower machine slows every op, and a change to the program only some. So what three quarters of
# the larger ops have in common is put down to the machine.
_SHARED_CHANGE = """\
SELECT greatest(quantile_cont(change, 0.25), 0) + least(quantile_cont(change, 0.75), 0)
FROM (
    SELECT ln(new_us / base_us) AS change
    FROM _diff_rows(?, ?)
    WHERE matched_by <> 'idle' AND collective IS NULL AND base_us > 0 AND new_us > 0
    QUALIFY least(base_us / sum(base_us) OVER (), new_us / sum(new_us) OVER ()) >= 0.02
)
HAVING count(*) >= 4"""


def gather(
    connection: Connection, record: Record, baseline: Baseline, *, busy_only: bool
) -> Measures:
    base, new = baseline.nearest, [record, *baseline.repeats]
    ids = [base["run_id"], record["run_id"]]
    found = samples(connection, [*new, *baseline.runs, *baseline.others])

    variants = series.variants(baseline.others)

    def times(of_base: Samples, of_new: Samples, shared_change: float = 0) -> Times | None:
        if record["run_id"] not in of_new or base["run_id"] not in of_base:
            return None
        either = {**of_new, **of_base}
        others = [[each.time_us for each in _present(runs, either)] for runs in variants]
        sides = _present(new, of_new), _present(baseline.runs, of_base)
        return Times(*sides, baseline.is_history, others, shared_change)

    pairs = programs.pairs(connection, ids)
    basis = _common_basis(base, record)
    # Totals are comparable only if the programs ran equally often, and steps only if they match.
    if basis == "capture":
        first, second = (fetch(connection, Query(_COUNTS, [run_id])).rows for run_id in ids)
        is_comparable, key = first == second, ("capture", "time")
    else:
        is_comparable = basis == "step" or not programs.steps_differ(pairs)
        key = "step", "busy time" if busy_only else "time"
    time = None
    if is_comparable:
        time = times(found[key], found[key], _shared_change(connection, base, record))

    judged = []
    for pair in programs.worth_judging(pairs, beside_step=is_comparable):
        median, mean = (
            times(found[basis, pair["base_identity"]], found[basis, pair["new_identity"]])
            for basis in ("program median", "program mean")
        )
        compiles = bool(pair["base_compile_us"] or pair["new_compile_us"])
        mean = mean if pair["has_other_tail"] and not (compiles and busy_only) else None
        if median:
            shares = pair["base_pct"] or 0, pair["new_pct"] or 0
            judged.append(Program(pair["name"], *shares, median, mean, compiles))
    return Measures(
        basis,
        time,
        judged,
        compiling=programs.unmatched_compile_times(connection, ids)
        if judged and not busy_only
        else {},
        steps_differ=not (is_comparable or basis == "capture" or programs.main_has_changed(pairs)),
        releases_differ=base["statistics_version"] != record["statistics_version"],
    )


def samples(
    connection: Connection, records: Sequence[Record]
) -> defaultdict[tuple[str, str], dict[str, Sample]]:
    """Each run's sample, keyed by basis and measure, and then by run id."""
    ids = list({each["run_id"] for each in records})
    query = Query(f"FROM _measures WHERE run_id IN ({', '.join('?' * len(ids))})", ids)
    found: defaultdict[tuple[str, str], dict[str, Sample]] = defaultdict(dict)
    for run_id, basis, name, time_us, steps, spread, error, host_share in fetch(
        connection, query
    ).rows:
        found[basis, name][run_id] = Sample(time_us, steps, spread, error, host_share, run_id)
    return found


def with_verdicts(programs: Table, verdict: Verdict) -> Table:
    """Rows of program_diff, each with its own verdict."""
    # A loop of one program has nothing to judge beside its step.
    lone = None if verdict.programs else verdict.time
    matched = [
        each for each in programs.records() if each["status"] == "matched" and each["program"]
    ]
    main = max(matched, key=lambda each: each["new_us"], default=None)
    rows = []
    for row, record in zip(programs.rows, programs.records(), strict=True):
        change = verdict.programs.get(record["name"]) or (lone if record == main else None)
        said = change.verdict if change else verdict.program_verdicts.get(record["name"])
        rows.append((*row, change and change.noise_pct, said))
    return Table([*programs.columns, "noise_pct", "verdict"], rows)


def _present(records: Sequence[Record], found: Samples) -> list[Sample]:
    return [found[each["run_id"]] for each in records if each["run_id"] in found]


def _common_basis(base: Record, new: Record) -> str:
    bases = base["step_basis"], new["step_basis"]
    return next(each for each in ("capture", "repeat", "execution", "step") if each in bases)


def _shared_change(connection: Connection, base: Record, new: Record) -> float:
    is_same_work = all(base[key] == new[key] for key in ("input_shapes", "device_count"))
    is_same_work &= series.have_like_flops(base, new)
    if not (is_same_work and base["platform"] == new["platform"] == "cpu"):
        return 0
    rows = fetch(connection, Query(_SHARED_CHANGE, [base["run_id"], new["run_id"]])).rows
    return float(rows[0][0]) if rows else 0
