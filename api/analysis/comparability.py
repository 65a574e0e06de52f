"""What runs have in common and what sets them apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..units import amount
from . import series, versions

Facts = dict[str, list[str | None]]

_VALUES_NAMED = 4


def side_by_side(connection: Connection, runs: Sequence[Run]) -> Facts:
    """Each fact's value in each run."""
    ids = [run.run_id for run in runs]
    # With one parameter for each id, the filter is pushed into the scans, so a lake opens few
    # files.
    marks = ", ".join("?" * len(ids))
    query = Query(f"FROM run_facts WHERE run_id IN ({marks}) ORDER BY key", ids)
    found: dict[str, dict[str, str]] = {}
    for run_id, key, value in fetch(connection, query).rows:
        found.setdefault(key, {})[run_id] = value
    return {key: [values.get(run_id) for run_id in ids] for key, values in found.items()}


def split(facts: Facts) -> tuple[dict[str, str | None], Facts]:
    """The facts that are the same everywhere, and the others."""
    common = {key: values[0] for key, values in facts.items() if len(set(values)) == 1}
    differing = {key: values for key, values in facts.items() if key not in common}
    if shapes := differing.get("input_shapes"):
        listed = [value.split(", ") if value else [] for value in shapes]
        shared = set(listed[0]).intersection(*listed)
        differing["input_shapes"] = [
            ", ".join(shape for shape in each if shape not in shared) or None for each in listed
        ]
    return common, differing


def differences(connection: Connection, base: Run, run: Run) -> Table:
    _, differing = split(side_by_side(connection, [base, run]))
    return Table(["property", "base", "new"], [(key, *values) for key, values in differing.items()])


def comparability_warnings(records: Sequence[series.Record], basis: str) -> list[str]:
    # A program may be renamed freely, but another annotation is probably other work.
    steps = {"step_name": "have steps of different names"} if basis == "step" else {}
    warnings = []
    for key, complaint in (series.SHARED | steps).items():
        values = dict.fromkeys(str(each[key]) for each in records if each[key] is not None)
        if len(values) > 1 and values.keys() != {"execution", "repeat"}:
            is_whole = key == "step_basis" and basis == "capture"
            remedy = " So they are compared by capture." if is_whole else ""
            warnings.append(f"The runs {complaint}: {' and '.join(values)}.{remedy}")
    return warnings


def shape_warnings(records: Sequence[series.Record]) -> list[str]:
    """For runs that are taken as one series, oldest first."""
    for before, after in reversed(list(pairwise(records))):
        shapes = [each["input_shapes"] for each in (before, after)]
        if all(shapes) and shapes[0] != shapes[1]:
            was, now = split({"input_shapes": shapes})[1]["input_shapes"]
            change = f"input shapes: {was or 'none':.80} in {before['name']}, {now or 'none':.80}"
        elif not any(shapes) and not series.have_like_flops(before, after):
            was, now = (amount(each["flops_per_step"] or 0, "FLOP") for each in (before, after))
            change = f"the work of a step: {was} in {before['name']}, {now}"
        else:
            continue
        return [
            f"The runs differ in {change} in {after['name']}. If they are variants, such as two "
            "batch sizes, keep them apart with --label."
        ]
    return []


def what_varies(connection: Connection, runs: Sequence[Run]) -> list[str]:
    """The facts that split the runs into groups, each with its commonest values."""
    _, differing = split(side_by_side(connection, runs))
    found = []
    for key, values in differing.items():
        counts = Counter(values)
        # A fact that differs in every run, such as a job's number, forms no groups.
        if not key.startswith("git_") and (len(counts) < len(runs) or key == "input_shapes"):
            named = [f"{value or 'none':.60}" for value, _ in counts.most_common(_VALUES_NAMED)]
            more = ", ..." if len(counts) > len(named) else ""
            found.append(f"{key} ({', '.join(named)}{more})")
        elif key.startswith("label."):
            found.append(f"{key} (another in each run)")
    return found


def run_warnings(
    connection: Connection,
    runs: Sequence[Run],
    *,
    named: bool = False,
    without_rebuild_hint: bool = False,
) -> list[str]:
    """The runs' own warnings, each after its run's name if `named` or if there are several runs."""
    query = Query(
        "SELECT name, message FROM run_warnings JOIN _runs USING (run_id) "
        "WHERE list_contains(?, run_id) ORDER BY name, code, message",
        [[run.run_id for run in runs]],
    )
    rows = fetch(connection, query).rows + versions.hints(
        connection, runs, without_rebuild_hint=without_rebuild_hint
    )
    return [f"{name}: {message}" if named or len(runs) > 1 else message for name, message in rows]


def natural_base(run: Run, newest_first: Sequence[Mapping[str, object]]) -> str:
    """The id of the comparable run before it; failing that, the nearest other."""
    at = next(i for i, row in enumerate(newest_first) if row["run_id"] == run.run_id)
    own, others = newest_first[at], [*newest_first[at + 1 :], *newest_first[:at][::-1]]
    alike = (row for row in others if series.shared(row) == series.shared(own))
    return str(next(alike, others[0])["run_id"])
