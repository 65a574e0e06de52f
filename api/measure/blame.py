"""The causes of the change that a bisection found, each with its line in the repository."""

from collections.abc import Sequence

from ...sql import warehouse
from ...sql.engine import git
from ...sql.engine.queries import Table
from ..analysis import comparability, series
from ..analysis.causes import Cause
from ..analysis.diff import known_change
from ..analysis.series import Record
from .trials import ScriptRuns

_MOST_COMPILED = """SELECT name FROM idle_causes WHERE run_id = ? AND cause = 'compile'
GROUP BY name ORDER BY sum(per_step_us) DESC, sum(idle_us) DESC LIMIT 1"""


def causes(runs: ScriptRuns, pair: Sequence[Record]) -> Table:
    found = _between(runs, pair)
    if not all(each.user_source for each in found) and _lacks_stacks(runs, pair):
        found = _with_stacks(runs, pair, found)
    rows = []
    for each in found:
        source = each.user_source or _definition(runs, each, pair[1])
        rows.append(tuple(each._replace(user_source=source and runs.recorder.shorten(source))))
    return Table(list(Cause._fields), rows)


def _between(runs: ScriptRuns, pair: Sequence[Record]) -> list[Cause]:
    with warehouse.reading(runs.recorder.warehouse) as connection:
        base, new = map(series.run_of, pair)
        _, found = known_change(connection, base, new, None if runs.by_work else "slower")
    return [Cause(*row) for row in found.rows]


def _lacks_stacks(runs: ScriptRuns, pair: Sequence[Record]) -> bool:
    with warehouse.reading(runs.recorder.warehouse) as connection:
        facts = comparability.side_by_side(connection, [series.run_of(each) for each in pair])
    return "pytorch" in facts.get("framework", ()) and not all(facts.get("with_stack", [None]))


def _with_stacks(runs: ScriptRuns, pair: Sequence[Record], found: list[Cause]) -> list[Cause]:
    """PyTorch records modules and lines only with Python's tracer. That distorts the times. So two
    more runs are recorded with it, and give the causes only their layers and lines."""
    traced = []
    for commit in (each["git_commit"] for each in pair):
        if not runs.stored([commit], with_lines=True):
            runs.record(commit, "Looking for the lines", with_lines=True)
        traced += runs.stored([commit], with_lines=True)[-1:]
    placed = _between(runs, traced) if len(traced) == len(pair) else []
    result = []
    for cause in found:
        if like := next((each for each in placed if each.cause == cause.cause), None):
            placed.remove(like)
        result.append(like._replace(delta_us=cause.delta_us) if like else cause)
    return result


def _definition(runs: ScriptRuns, cause: Cause, record: Record) -> str | None:
    """The one line of the commit that opens the annotation, or defines the compiled function."""
    commit, texts = record["git_commit"], []
    if cause.cause == "annotation":
        texts = [f'"{cause.name}"', f"'{cause.name}'"]
    elif cause.cause == "compile":
        with warehouse.reading(runs.recorder.warehouse) as connection:
            names = connection.execute(_MOST_COMPILED, [record["run_id"]]).fetchall()
        texts = [f"def {name.removeprefix('jit_')}(" for (name,) in names if name]
    if not texts:
        return None
    patterns = [word for text in texts for word in ("-e", text)]
    found = git.ask("grep", "-nzF", "--full-name", "--no-color", *patterns, commit, "--", ":/*.py")
    if len(lines := (found or "").splitlines()) != 1:
        return None
    file, number, *_ = lines[0].split("\0")
    return f"{file.removeprefix(f'{commit}:')}:{number}"
