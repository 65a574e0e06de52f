"""Finds the commit that made a script slower, or made it do more work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from statistics import median
from typing import Any, NamedTuple

from ...ingest.live.bisect.recorder import recorder_for
from ...sql import warehouse
from ...sql.engine import git
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Table
from ...sql.store.runs import Run
from ..analysis import search, series
from ..analysis.causes import Cause
from ..analysis.search import NotSlower, Suspects, Trial
from ..analysis.series import Record
from ..analysis.work_gate import check_work
from ..ledger import Ledger
from ..units import duration
from . import blame
from .trials import ScriptRuns, subject_of


@dataclass(frozen=True)
class Bisection:
    """`candidates` are the commits that may be to blame, oldest first, and `commit` is None unless
    that is one. There are none if the bad commit is no worse than the good one.

    `runs` are of the commit before the candidates and of the last one, and `causes` are from their
    diff. `evidence` is what told the commits apart.
    """

    verdict: str
    reasons: list[str]
    commit: str | None = None
    subject: str | None = None
    candidates: list[str] = field(default_factory=list)
    causes: Table = field(default_factory=lambda: Table(list(Cause._fields), []))
    evidence: str | None = None
    runs: list[Run] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    recorded: int = 0

    def to_dict(self) -> dict[str, Any]:
        plain = {each.name: getattr(self, each.name) for each in fields(self)}
        return plain | {"causes": self.causes.records(), "runs": [each.name for each in self.runs]}


class _Search(NamedTuple):
    line: list[str]
    trials: list[Trial]
    end: Suspects | NotSlower | None
    """None if the work has not grown."""


def bisect(
    ledger: Ledger,
    good: str,
    bad: str,
    script: str,
    arguments: Sequence[str],
    *,
    work: bool = False,
    model: str | None = None,
    framework: str | None = None,
    timeout_s: float | None = None,
) -> Bisection:
    if timeout_s is not None and not 0 < timeout_s < math.inf:
        raise OpledgerError(f"--timeout-s is a positive number of seconds, not {timeout_s}.")
    warehouse.refuse_lake(ledger.path)
    ends = [_commit(each) for each in (good, bad)]
    if not (line := _commits_between(*ends)):
        raise OpledgerError(
            f"{good!r} is not an ancestor of {bad!r}. Name the older, good commit first. In a "
            "shallow clone, fetch the commits between them."
        )
    recorder = recorder_for(script, arguments, ends, ledger.path, framework, timeout_s)
    runs = ScriptRuns(recorder, model, work)
    found = whole = _search(runs, line)
    while inner := _inside_merge(runs, found):
        found = inner
    result = _result(runs, found, whole)
    skipped = [each for each in runs.failures if each not in ends]
    return replace(result, skipped=skipped, recorded=runs.recorded)


def _commit(revision: str) -> str:
    if commit := git.commit_of(revision):
        return commit
    if git.ask("rev-parse", "--git-dir") is None:
        raise OpledgerError("This folder is in no git repository, or git is not installed.")
    raise OpledgerError(f"{revision!r} is no commit of this repository.")


def _commits_between(good: str, bad: str) -> list[str]:
    """The commits from `good` to `bad`, by first parents where possible. Empty if there is no
    path."""
    listed = git.ask("rev-list", "--parents", "--ancestry-path", f"{good}..{bad}") or ""
    parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    line = [bad] if parents else []
    while line and line[-1] != good:
        line.append(next(each for each in parents[line[-1]] if each in parents or each == good))
    return line[::-1]


def _search(runs: ScriptRuns, line: list[str]) -> _Search:
    last = len(line) - 1
    while True:
        trials = runs.trials(line)
        measured = {each.place for each in trials}
        skipped = {place for place, commit in enumerate(line) if commit in runs.failures}
        move: search.Move | None = next((end for end in (0, last) if end not in measured), None)
        if move is None and not runs.by_work:
            move = search.by_time(trials, last, skipped)
        elif move is None and any(e.figures.time_us > 1 for e in trials if e.place == last):
            move = search.by_work(trials, skipped)
        if not isinstance(move, int):
            return _Search(line, trials, move)
        if move in skipped:
            commit = line[move]
            raise OpledgerError(f"{commit[:7]} cannot be measured, as {runs.failures[commit]}")
        runs.record(line[move], _progress(move, measured, skipped, last))


def _progress(place: int, measured: set[int], skipped: set[int], last: int) -> str:
    if place in measured:
        return "Measuring again"
    if place in (0, last):
        return "The bad commit" if place else "The good commit"
    low, high = max(e for e in measured if e < place), min(e for e in measured if e > place)
    return f"{len(set(range(low + 1, high + 1)) - skipped)} commits left"


def _inside_merge(runs: ScriptRuns, outer: _Search) -> _Search | None:
    """If a merge was found, searches the branch that it brought in. None if the merge is to
    blame."""
    if not isinstance(outer.end, Suspects) or outer.end.bad != outer.end.good + 1:
        return None
    before, merge = outer.line[outer.end.good], outer.line[outer.end.bad]
    for parent in git.parents([merge], 1)[merge]:
        fork = git.ask("merge-base", before, parent)
        if parent == before or not fork or not (line := _commits_between(fork, parent)):
            continue
        try:
            inner = _search(runs, line)
        except OpledgerError:
            continue
        if (
            isinstance(inner.end, Suspects)
            and _size(inner, inner.end) > _size(outer, outer.end) / 2
        ):
            return inner
    return None


def _time_at(found: _Search, place: int) -> float:
    return median(each.figures.time_us for each in found.trials if each.place == place)


def _size(found: _Search, stretch: Suspects) -> float:
    """The size of the slowdown, as a log ratio."""
    if stretch.change:
        return stretch.change.log_ratio
    return math.log(_time_at(found, stretch.bad) / _time_at(found, stretch.good))


def _result(runs: ScriptRuns, found: _Search, whole: _Search) -> Bisection:
    line, _, end = found
    if end is None:
        return Bisection("no more work", ["The bad commit does no more work than the good one."])
    if isinstance(end, NotSlower):
        return Bisection(end.change.verdict, [_not_slower(end)])
    candidates = line[end.good + 1 : end.bad + 1]
    pair = [_typical_run(runs, found, place) for place in (end.good, end.bad)]
    base, new = map(series.run_of, pair)
    if runs.by_work:
        with warehouse.reading(runs.recorder.warehouse) as connection:
            checked = check_work(connection, new, base, None, None)
        reasons = [runs.recorder.shorten(each) for each in checked.reasons]
        if checked.passed:
            candidates, reasons = whole.line[1:], ["The work grew by a little in many commits."]
    else:
        was, now = _time_at(found, end.good), _time_at(found, end.bad)
        per = "a step" if pair[0]["step_time_us"] and pair[1]["step_time_us"] else "busy in all"
        reasons = [f"{duration(was)} → {duration(now)} {per} ({100 * (now / was - 1):+.0f}%)."]
    is_one = len(candidates) == 1
    if is_one:
        reasons += _share_of_slowdown(runs, found, end, whole)
    if not is_one and not runs.by_work and not set(candidates[:-1]) <= set(runs.failures):
        reasons.append(
            "No one commit stands out from the noise. Use more steps or a quieter machine, or "
            "try --work."
        )
    return Bisection(
        "more work" if runs.by_work else "slower",
        reasons,
        commit=candidates[0] if is_one else None,
        subject=subject_of(candidates[0]) if is_one else None,
        candidates=candidates,
        causes=blame.causes(runs, pair),
        evidence=end.evidence,
        runs=[base, new],
    )


def _not_slower(end: NotSlower) -> str:
    change = end.change
    figures = f"{change.change_pct:+.1f}%, with a noise of {change.noise_pct:.1f}%"
    if change.verdict == "inconclusive":
        return (
            f"The two commits cannot be told apart ({figures}). Use more steps or a quieter "
            "machine, or try --work."
        )
    return f"The bad commit is not slower than the good one ({figures})."


def _share_of_slowdown(
    runs: ScriptRuns, found: _Search, end: Suspects, whole: _Search
) -> list[str]:
    overall = math.log(_time_at(whole, len(whole.line) - 1) / _time_at(whole, 0))
    own = math.log(_time_at(found, end.bad) / _time_at(found, end.good))
    is_sure = runs.by_work or search.slows_elsewhere(found.trials, end)
    if not is_sure or not 0 < own < search.NEARLY_ALL * overall:
        return []
    return [
        f"That is about {100 * own / overall:.0f}% of the change between the two ends. Bisect each "
        "side of this commit for the rest."
    ]


def _typical_run(runs: ScriptRuns, found: _Search, place: int) -> Record:
    own = sorted((e for e in found.trials if e.place == place), key=lambda e: e.figures.time_us)
    run_id = own[len(own) // 2].sample.run_id
    return next(each for each in runs.stored([found.line[place]]) if each["run_id"] == run_id)
