"""The verdict of `diff` and `check`: measures in, verdict and reasons out.

It uses no database, so simulations can run it as it is. docs/history.md has the same table of
rules.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..units import duration
from . import noise
from .levels import LARGE_CHANGE
from .noise import Change, Times

PROGRAMS_RISK = 0.005  # what all programs add to the false alarms of a step time
ENOUGH_PCT = 90


class Program(NamedTuple):
    """`mean` is given if a tail of slow executions came or went, which the median would hide."""

    name: str
    base_pct: float
    new_pct: float
    median: Times
    mean: Times | None = None
    compiles: bool = False


@dataclass(frozen=True)
class Measures:
    """`time` is the step time or, without steps, the busy time of runs that did the same amount.

    `compiling` gives the compilation for each execution of the programs that only one side has:
    positive if it is the new side.
    """

    basis: str
    time: Times | None = None
    programs: Sequence[Program] = ()
    compiling: Mapping[str, float] = field(default_factory=dict)
    steps_differ: bool = False
    releases_differ: bool = False


class Rule(NamedTuple):
    when: str
    verdict: str
    judged: str
    applies: Callable[["_RuleInputs"], bool]


@dataclass(frozen=True)
class Verdict:
    """`reasons` name the programs that changed. Slower ones that could not decide are in
    `warnings` instead. `remedy` says what would settle an inconclusive verdict."""

    rule: Rule
    passed: bool
    time: Change | None
    programs: dict[str, Change]
    program_verdicts: dict[str, str]
    reasons: list[str]
    warnings: list[str]
    remedy: str | None

    @property
    def verdict(self) -> str:
        return self.rule.verdict

    @property
    def exit_status(self) -> int:
        return exit_status(self.verdict, self.passed)


@dataclass(frozen=True)
class _RuleInputs:
    """`step` and `total` are verdicts, of which at most one is set. `programs` are the verdicts of
    the programs that may decide. `covered` says that programs with a verdict other than
    inconclusive hold nearly all the time of both runs."""

    measures: Measures
    step: str | None
    total: str | None
    programs: set[str]
    covered: bool
    looks_much_slower: bool


RULES = (
    Rule(
        "Different releases computed the two sides",
        "inconclusive", "time", lambda w: w.measures.releases_differ,
    ),
    Rule("The step is slower", "slower", "time", lambda w: w.step == "slower"),
    Rule("The step is faster", "faster", "time", lambda w: w.step == "faster"),
    Rule("A program is slower", "slower", "programs", lambda w: "slower" in w.programs),
    Rule("The total is slower", "slower", "time", lambda w: w.total == "slower"),
    Rule(
        "The loops were cut at different levels",
        "inconclusive", "time", lambda w: w.measures.steps_differ,
    ),
    Rule("The run looks over 10% slower", "inconclusive", "time", lambda w: w.looks_much_slower),
    Rule("A program is faster", "faster", "programs", lambda w: "faster" in w.programs),
    Rule("The total is faster", "faster", "time", lambda w: w.total == "faster"),
    Rule(
        "The step or the total has not changed",
        "no change", "time", lambda w: "no change" in (w.step, w.total),
    ),
    Rule(
        "There is neither, and unchanged programs hold 90% of each run",
        "no change", "programs", lambda w: w.covered and not (w.step or w.total),
    ),
    Rule("Otherwise", "inconclusive", "time", lambda _: True),
)  # fmt: skip


def decide(measures: Measures, risk: float = noise.RISK) -> Verdict:
    time = noise.weigh(measures.time, risk) if measures.time else None
    each_risk = (PROGRAMS_RISK if time else risk) / max(len(measures.programs), 1)
    programs, verdicts, program_reasons = _weigh_programs(measures, each_risk)

    apparent = time.log_ratio if time else _overall_change(measures.programs, programs)
    clear = [each for each in measures.programs if verdicts[each.name] != "inconclusive"]
    shares = sum(each.base_pct for each in clear), sum(each.new_pct for each in clear)
    has_steps = measures.basis != "capture"
    inputs = _RuleInputs(
        measures,
        step=time.verdict if time and has_steps else None,
        total=time.verdict if time and not has_steps else None,
        # Inside annotated steps, work may move from one program to another at no cost.
        programs=set() if measures.basis == "step" else set(verdicts.values()),
        covered=min(shares) >= ENOUGH_PCT,
        looks_much_slower=apparent > LARGE_CHANGE,
    )
    rule = next(each for each in RULES if each.applies(inputs))

    passed, remedy = rule.verdict != "slower", None
    if rule.verdict == "inconclusive":
        looks_slower = "slower" in (inputs.step, inputs.total, *inputs.programs)
        passed = not (looks_slower or inputs.looks_much_slower or measures.steps_differ)
        inconclusive = [each for each in programs.values() if each.verdict == "inconclusive"]
        remedy = _remedy(
            measures, time or max(inconclusive, key=lambda c: c.log_ratio, default=None)
        )
    reasons, warnings = list(program_reasons.values()), []
    if measures.basis == "step" or inputs.step == "faster":
        slower = [program_reasons[name] for name in program_reasons if verdicts[name] == "slower"]
        reasons, warnings = [], [] if rule.verdict == "slower" else slower
    return Verdict(rule, passed, time, programs, verdicts, reasons, warnings, remedy)


def exit_status(verdict: str, passed: bool) -> int:
    return 0 if passed else 2 if verdict == "inconclusive" else 1


def _weigh_programs(
    measures: Measures, risk: float
) -> tuple[dict[str, Change], dict[str, str], dict[str, str]]:
    """Each one's change, its verdict and, if that is clear, the reason."""
    changes, reasons = {}, {}
    for program in measures.programs:
        change, subject = noise.weigh(program.median, risk), "its median execution"
        mean = noise.weigh(program.mean, risk) if program.mean else None
        if mean and mean.is_clear and not change.is_clear:
            change, subject = mean, "its mean execution"
            subject += ", with the compilation before it," if program.compiles else ""
        changes[program.name] = change
        if change.is_clear:
            reasons[program.name] = (
                f"{program.name} is {change.verdict}: {subject} went from "
                f"{duration(change.base_us)} to {duration(change.new_us)} "
                f"({change.change_pct:+.1f}%, beyond the noise of {change.noise_pct:.1f}%)."
            )
    verdicts = {name: change.verdict for name, change in changes.items()}
    for name, time_us in measures.compiling.items():
        verdicts[name] = "slower" if time_us > 0 else "faster"
        reasons[name] = (
            f"{name} is {'new' if time_us > 0 else 'gone'}, and with it {duration(abs(time_us))} "
            "of compilation for each execution."
        )
    return changes, verdicts, reasons


def _overall_change(programs: Sequence[Program], changes: Mapping[str, Change]) -> float:
    """Each program's change, weighted by its share of the time (Törnqvist's index)."""
    weights = {each.name: each.base_pct + each.new_pct for each in programs}
    total = math.fsum(weights[name] * change.log_ratio for name, change in changes.items())
    return total / (sum(weights.values()) or 1)


def _remedy(measures: Measures, inconclusive: Change | None) -> str | None:
    if measures.releases_differ or measures.steps_differ or not inconclusive:
        return None  # a warning says what to do
    by_work = "A check with --work does not depend on time."
    if runs := inconclusive.runs_to_settle:
        return f"About {runs} runs of each commit would settle it. {by_work}"
    return f"It takes more steps or a quieter machine to settle it. {by_work}"
