"""What runs have in common and what sets them apart."""

from collections.abc import Mapping, Sequence

from ...sql.connections import Connection
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from . import versions

Facts = dict[str, list[str | None]]

_MUST_AGREE = {
    "model": "are of different models",
    "device_kind": "ran on different devices",
    "device_count": "ran on different numbers of devices",
    "source": "were measured in different ways",
}


def side_by_side(connection: Connection, runs: Sequence[Run]) -> Facts:
    """Each fact's value in each run."""
    ids = [run.run_id for run in runs]
    # Spelt out, the ids reach the scans, which on a lake spares most files.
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


def comparability_warnings(connection: Connection, runs: Sequence[Run], basis: str) -> list[str]:
    facts = side_by_side(connection, runs)
    warnings = []
    # A program may be renamed freely, but another annotation is probably other work.
    steps = {"step_name": "have steps of different names"} if basis == "step" else {}
    for key, complaint in (_MUST_AGREE | steps).items():
        values = [value for value in dict.fromkeys(facts.get(key, ())) if value is not None]
        if len(values) > 1:
            warnings.append(f"The runs {complaint}: {' and '.join(values)}.")
    own = Query(
        "SELECT DISTINCT step_basis FROM runs WHERE list_contains(?, run_id) ORDER BY 1 DESC",
        [[run.run_id for run in runs]],
    )
    bases = [each for (each,) in fetch(connection, own).rows]
    if len(bases) > 1:
        warnings.append(
            f"The runs' steps have different bases ({' and '.join(bases)}), so they are "
            f"compared by {basis}."
        )
    return warnings


def run_warnings(
    connection: Connection, runs: Sequence[Run], *, named: bool = False, said_mixed: bool = False
) -> list[str]:
    """The runs' own warnings, which are always named if there are several runs."""
    query = Query(
        "SELECT name, message FROM run_warnings JOIN runs USING (run_id) "
        "WHERE list_contains(?, run_id) ORDER BY name, code, message",
        [[run.run_id for run in runs]],
    )
    rows = fetch(connection, query).rows + versions.hints(connection, runs, said_mixed=said_mixed)
    return [f"{name}: {message}" if named or len(runs) > 1 else message for name, message in rows]


def natural_base(run: Run, newest_first: Sequence[Mapping[str, object]]) -> str:
    """The id of the run before it of the same model and device; failing that, the nearest other."""
    at = next(i for i, row in enumerate(newest_first) if row["run_id"] == run.run_id)
    own, others = newest_first[at], [*newest_first[at + 1 :], *newest_first[:at][::-1]]
    alike = (row for row in others if all(row[key] == own[key] for key in ("model", "device_kind")))
    return str(next(alike, others[0])["run_id"])
