"""Chooses the runs that a run is compared with. docs/history.md has the rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ...sql.engine import git
from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.store import runs
from ...sql.store.runs import Run, RunRef
from . import levels, series
from .ancestry import Ancestry
from .series import Record

_RECENT_RUNS = 50
_LEAST_ALTERNATIONS = 4  # three stretches could be one change and its revert


class NoBaselineError(OpledgerError):
    """The run has no baseline. A check can still judge its budget."""


@dataclass(frozen=True)
class Baseline:
    """`runs` are a history, oldest first, or else a named run and then its commit's other runs.

    `repeats` are the other runs of the checked commit. `others` show the noise.
    """

    runs: list[Record]
    is_history: bool
    repeats: list[Record]
    others: list[Record]
    warnings: list[str] = field(default_factory=list)

    @property
    def nearest(self) -> Record:
        return self.runs[-1 if self.is_history else 0]


def choose(
    connection: Connection,
    record: Record,
    against: RunRef | None,
    labels: Mapping[str, object] | None = None,
    *,
    fewest: int = levels.LASTING_RUNS,
) -> Baseline:
    """`fewest` is the number of runs needed if they are chosen by capture time and not by git."""
    base = None if against is None else _named_run(connection, record, against)
    if base and labels:
        raise OpledgerError("Labels choose a baseline from the history; --against names one.")
    if base and base.run_id == record["run_id"]:
        raise OpledgerError(f"{base} cannot be its own baseline. Name another run.")
    if base:
        return named(connection, series.records_of(connection, [base])[0], record)
    revision = None if against is None else str(against)
    return _from_history(connection, record, revision, labels, fewest)


def base_of_diff(connection: Connection, reference: RunRef, run: Run) -> Run:
    """A diff is of two runs, so a branch stands for the newest run of its baseline."""
    (record,) = series.records_of(connection, [run])
    return _named_run(connection, record, reference) or series.run_of(
        _from_history(connection, record, str(reference), None, fewest=1).nearest
    )


def _named_run(connection: Connection, record: Record, reference: RunRef) -> Run | None:
    """The one run that `reference` names, preferring a comparable one among a commit's runs. None
    for a branch, or a commit without a run: those mean the history up to there."""
    if run := runs.by_name(connection, reference):
        return run
    text = str(reference)
    if git.is_branch(text):
        return None
    if found := runs.of_commit(connection, text):
        others = series.records_of(connection, found)
        others = [each for each in others if each["run_id"] != record["run_id"]] or others
        return series.run_of(
            max(others, key=lambda each: [each[key] == record[key] for key in series.SHARED])
        )
    others = series.others(connection, record, unfiled=True)
    if git.commit_of(text) or Ancestry(connection, [record, *others]).tips_of(text, others):
        return None
    return runs.resolve(connection, reference)


def named(connection: Connection, base: Record, new: Record) -> Baseline:
    # Comparable runs are looked up for the newer run, so that swapping the two changes nothing.
    newer = max(base, new, key=lambda each: (each["started_at"], each["run_id"]))
    ids = base["run_id"], new["run_id"]
    alike = [each for each in series.others(connection, newer) if each["run_id"] not in ids]
    is_pooled = series.commit_of(base) != series.commit_of(new)
    pool = alike if is_pooled and series.shared(base) == series.shared(new) else []
    of_base, of_new = series.repeats(base, pool), series.repeats(new, pool)
    others = [each for each in alike if each not in of_base and each not in of_new]
    others = Ancestry(connection, others).on_line(others)
    return Baseline([base, *of_base], False, of_new, others[-_RECENT_RUNS:])


def _from_history(
    connection: Connection,
    record: Record,
    revision: str | None,
    labels: Mapping[str, object] | None,
    fewest: int,
) -> Baseline:
    if record["model"] is None and not revision:
        raise NoBaselineError(f"{record['name']} is filed under no model, so it has no history.")
    every = series.others(connection, record, unfiled=True)
    tip = revision and git.commit_of(revision)
    ancestry = Ancestry(connection, [record, *every], [tip] if tip else [])
    wanted = {str(key): str(value) for key, value in (labels or {}).items()}
    candidates = [
        each
        for each in ancestry.ordered(every)
        if (each["step_time_us"] or each["busy_time_us"])
        and wanted.items() <= (each["labels"] or {}).items()
    ]
    tips = ancestry.tips_of(revision, every) if revision else []
    chosen, warnings = _by_ancestry(ancestry, record, candidates, tips)
    if revision and not ancestry.of(record):
        line = set(ancestry.line(*tips))
        chosen = [
            each for each in candidates if ancestry.of(each) in line and not each["git_dirty"]
        ]
        warnings = [
            f"The run's merge base is not known, so the baseline ends at {revision} itself."
        ]
    elif revision and not tips:
        chosen = []
    if chosen:
        fewest = 1
    else:
        chosen, warnings = _by_capture(ancestry, record, [] if revision else candidates, fewest)
    if len(chosen) < fewest:
        raise NoBaselineError(_why_none(ancestry, record, revision, len(chosen), fewest))

    alike = [each for each in chosen if series.method_of(each) == series.method_of(record)]
    alike = alike if len(alike) >= fewest else chosen
    for trait in (series.basis_of, series.shapes_of):
        alike = _same_variant(record, alike, trait, fewest)
    repeats = [e for e in series.repeats(record, every) if e["is_earlier"] and e not in chosen]
    return Baseline(alike[-_RECENT_RUNS:], True, repeats, chosen[-_RECENT_RUNS:], warnings)


def _by_ancestry(
    ancestry: Ancestry, record: Record, candidates: Sequence[Record], tips: Sequence[str]
) -> tuple[list[Record], list[str]]:
    """The runs at or before the merge base of the run's commit with the trunk, or with `tips`."""
    if not (own := ancestry.of(record)):
        return [], []
    warnings = []
    trunk = set(ancestry.line(*tips)) if tips else ancestry.trunk
    if not trunk:
        trunk = set(ancestry.line(own))
        warnings.append(
            "The default branch is not known, so the baseline may hold earlier commits of the "
            "run's own branch. Name it with `git config opledger.defaultBranch NAME`."
        )
    earlier = ancestry.ancestors(own) - (set() if record["git_dirty"] else {own})
    before = {key for base in ancestry.newest(earlier & trunk) for key in ancestry.ancestors(base)}
    clean = [each for each in candidates if not each["git_dirty"]]
    known = [each for each in clean if ancestry.of(each) in before & trunk]
    known = known or [each for each in clean if ancestry.of(each) in before]

    if len(known) < levels.BASELINE_RUNS and ancestry.has_gaps(before or earlier):
        # Where the history has a gap, trunk runs captured before the known ones are taken as
        # ancestors.
        older = clean[: clean.index(known[0])] if known else clean
        beyond = [
            each
            for each in older
            if each["is_earlier"] and (key := ancestry.of(each)) in trunk and key and key != own
            if not ancestry.ancestors(key) & ({own} | before)
        ]
        if beyond:
            known = beyond + known
            warnings.append(
                f"Git's history is cut short here, as in a shallow clone, so {len(beyond)} run(s) "
                f"of {ancestry.default_branch} are in the baseline by their time of capture, and "
                "may not be ancestors. Fetch the whole history to be sure."
            )
    return known, warnings


def _by_capture(
    ancestry: Ancestry, record: Record, candidates: Sequence[Record], fewest: int
) -> tuple[list[Record], list[str]]:
    """The earlier runs, but none that git places on another branch or after the run."""
    own = ancestry.of(record)
    allowed = ancestry.trunk & ancestry.ancestors(own) if own else ancestry.trunk
    earlier = [
        each
        for each in candidates
        if each["is_earlier"]
        if not (key := ancestry.of(each)) or key in allowed or not ancestry.trunk
    ]
    # Leaves out the commit's own runs, or a slow commit would become its own baseline when rerun.
    apart = [each for each in earlier if series.commit_of(each) != series.commit_of(record)]
    earlier = apart if len(apart) >= fewest else earlier
    if not any(each["git_commit"] for each in (record, *earlier)):
        return earlier, []
    why = "No ancestor of its commit has a run" if own else "The ancestors of the run are not known"
    remedy = "" if own else " Check in the repository, to have them."
    return earlier, [f"{why}, so the baseline is the runs that were captured before it.{remedy}"]


def _same_variant(
    record: Record, history: list[Record], trait: Callable[[Record], object], fewest: int
) -> list[Record]:
    """The runs that share a trait with the record, if that variant is still being measured.

    This keeps apart variants that are measured side by side. Otherwise the whole history is
    returned, so that going back to an old variant is compared with the current one.
    """
    own, newest = trait(record), trait(history[-1])
    same = [each for each in history if trait(each) == own]
    if len(same) < fewest:
        return history
    stretches = [value for value, _ in groupby(map(trait, history)) if value in (own, newest)]
    alternates = len(list(groupby(stretches))) >= _LEAST_ALTERNATIONS
    shares_commit = series.commit_of(same[-1]) == series.commit_of(history[-1])
    return same if own == newest or alternates or shares_commit else history


def _why_none(
    ancestry: Ancestry, record: Record, revision: str | None, count: int, fewest: int
) -> str:
    name, model = record["name"], record["model"]
    if revision or (ancestry.of(record) and ancestry.trunk and not count):
        return (
            f"{name} has no baseline: there is no comparable run of an earlier commit on "
            f"{revision or ancestry.default_branch}."
        )
    if fewest == 1:
        return f"{name} has no earlier run of the same model and setup."
    return (
        f"The history is too short to judge: {name} has {count} earlier comparable run(s) of "
        f"{model}, and a baseline takes {fewest}."
    )
