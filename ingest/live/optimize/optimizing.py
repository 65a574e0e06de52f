"""Tries changes to a function one after another, and keeps those that make it faster."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from time import monotonic
from typing import Any

import jax

from ....sql.engine.errors import OpledgerError
from . import timing
from .argument_copies import ArgumentCopies, without_donation
from .changes import JIT, Change, Function, NotApplicable, Recipe, Transform, list_changes
from .output_check import Outputs, WeakChecks

log = logging.getLogger("opledger")


@dataclass(frozen=True)
class Limits:
    donate: bool
    rtol: float
    atol: float
    budget_s: float


@dataclass(frozen=True)
class Outcome:
    function: Function
    steps: list[dict[str, Any]]
    overall: dict[str, Any]
    samples_ns: list[float]
    warnings: dict[str, str]
    """Warnings, by code."""


class Search:
    def __init__(self, f: Function, name: str, arguments: ArgumentCopies, limits: Limits) -> None:
        self._end = monotonic() + limits.budget_s
        self._original, self._arguments, self._limits = f, arguments, limits
        self._warnings: dict[str, str] = {}
        try:
            self._expected = self._call(f)
            difference = self._difference(self._call(f))
        except Exception as error:
            raise OpledgerError(f"{name} failed on its arguments: {_cause(error)}") from error
        if difference:
            self._warnings["unrepeatable"] = f"Two calls of {name} disagree: {difference}."
        self._name, self._recipe, self._best = name, Recipe(f), f
        if (donated := arguments.donated()) and not limits.donate:
            self._best = without_donation(f, donated)
            self._warnings["donates"] = (
                f"{name} donates its arguments, but donation was not allowed, so the optimized "
                "function keeps them and may be slower."
            )

    def run(self, own: Mapping[str, Transform], platform: str, args: tuple[Any, ...]) -> Outcome:
        changes = list_changes(own, platform, args, list(self._expected.leaves.values()))
        weak_checks = WeakChecks(self._expected, args, self._limits.rtol, self._limits.atol)
        if self._limits.donate:
            # Moves donation forward: it helps most often, so a short budget must reach it.
            changes.insert(1 + len(own), changes.pop())
        names = [change.name for change in changes]
        if clashes := [name for name in own if names.count(name) > 1]:
            raise OpledgerError(f"A built-in change is named {clashes[0]!r}. Rename yours.")
        steps = []
        for done, change in enumerate(changes):
            # The final timing of the original against the best gets a share too.
            seconds = (self._end - monotonic()) / (len(changes) - done + 1)
            if done and seconds <= 0:
                step = _ineffective("Not tried: the time budget ran out.")
                self._warnings["budget"] = "The time budget ran out before every change was tried."
            else:
                step = self._try(change, args, seconds, weak_checks)
            log.debug("%s: %s", change.name, step["reason"])
            steps.append({"name": change.name, **step})
        # An unchanged function is timed once, so that noise cannot pass for a speed-up.
        pair = [self._original] if self._best is self._original else [self._original, self._best]
        times = timing.time_interleaved(pair, self._arguments, self._end - monotonic())
        before, after = median(times[0]) / 1e6, median(times[-1]) / 1e6
        kept = [step["name"] for step in steps if step["status"] == "effective"]
        if weak_checks.lookalikes and set(kept) - {JIT}:
            self._warnings["weak_check"] = (
                f"{next(iter(weak_checks.lookalikes))} is within the tolerance of zero or of an "
                "argument, so a change could alter it unnoticed. Lower rtol and atol."
            )
        overall = {
            "baseline": before,
            "optimized": after,
            "speedup": before / after,
            "status": "effective" if kept else "ineffective",
            "reason": f"Kept: {', '.join(kept) or 'nothing'}.",
        }
        return Outcome(self._best, steps, overall, times[-1], self._warnings)

    def _try(
        self, change: Change, args: tuple[Any, ...], seconds: float, weak_checks: WeakChecks
    ) -> dict[str, Any]:
        if change.needs_jit and "untraceable" in self._warnings:
            return _ineffective("Not tried: it needs jit.")
        try:
            recipe, function, outputs = self._prepare(change, args)
            if difference := self._difference(outputs):
                return _ineffective(f"It changes the result: {difference}.")
            if change.name == JIT:
                weak_checks.drop_rounding_errors(outputs)
            if weak_checks.are_skipped_by(outputs):
                name = next(iter(weak_checks.lookalikes))
                return _ineffective(
                    f"It changes the result: {name} is left as zero or as an argument."
                )
            is_allowed = self._limits.donate or not self._arguments.donated()
            step = self._judge(function, seconds)
        except NotApplicable as error:
            return _ineffective(str(error))
        except Exception as error:
            if change.name == JIT:
                self._warnings["untraceable"] = f"jit cannot trace {self._name}: {_cause(error)}"
            return _ineffective(f"It failed: {_cause(error)}")
        if step["status"] == "effective":
            if not is_allowed:
                return step | _ineffective("Faster, but donation was not allowed.")
            if recipe.donated:
                step["reason"] += f" Donates {', '.join(f'args[{n}]' for n in recipe.donated)}."
            self._recipe, self._best = recipe, function
            if change.name != JIT and not recipe.jit:
                self._warnings.pop("untraceable", None)  # the user's change may have mended it
        return step

    def _prepare(self, change: Change, args: tuple[Any, ...]) -> tuple[Recipe, Function, Outputs]:
        """Compiles and runs the first form of the change that works."""
        failures = []
        for recipe in change.recipes(self._recipe, args):
            try:
                function = recipe.build(args)
                return recipe, function, self._call(function)
            except Exception as error:
                failures.append(error)
        raise failures[-1]

    def _judge(self, function: Function, seconds: float) -> dict[str, Any]:
        contenders = [self._best, self._best, function]
        # A gain must show in two separate timings, as one of many changes may look faster by
        # chance.
        for _ in range(2):
            before, control, after = timing.time_interleaved(
                contenders, self._arguments, seconds / 2
            )
            if not (won := timing.is_faster(before, control, after)):
                break
        verdict = "Faster beyond the noise" if won else "No gain beyond the noise"
        if not won and timing.has_faster_median(before, control, after):
            verdict = "Faster in the median, but not in enough rounds"
        return {
            "status": "effective" if won else "ineffective",
            "speedup": median(before) / median(after),
            "pre_run": median(before) / 1e6,
            "post_run": median(after) / 1e6,
            "reason": f"{verdict} ({len(after)} rounds, "
            f"control off by {timing.noise(before, control):.1%}).",
        }

    def _call(self, function: Function) -> Outputs:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some donated buffers were not usable")
            return Outputs.of(function(*self._arguments.fresh()))

    def _difference(self, outputs: Outputs) -> str | None:
        return self._expected.difference(outputs, self._limits.rtol, self._limits.atol)


def describe_arguments(args: tuple[Any, ...]) -> str:
    return "\n".join(
        f"args{jax.tree_util.keystr(path)} shape: {getattr(leaf, 'shape', ())} "
        f"data type: {getattr(leaf, 'dtype', type(leaf).__name__)}"
        for path, leaf in jax.tree_util.tree_leaves_with_path(args)
    )


def _ineffective(reason: str) -> dict[str, Any]:
    return {"status": "ineffective", "reason": reason}


def _cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
