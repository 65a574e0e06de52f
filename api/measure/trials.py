"""The runs of a bisection: those that are stored already, and new ones."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...ingest.live import commands
from ...ingest.live.bisect.recorder import Recorder, ScriptError
from ...sql import warehouse
from ...sql.engine import catalog, git
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, fetch
from ..analysis import evidence, series, signals
from ..analysis.noise import Sample
from ..analysis.search import Trial
from ..analysis.series import Record
from ..analysis.work_gate import check_work
from ..units import duration

log = logging.getLogger("opledger")

_STORED = f"""\
FROM ({series.RECORDS})
WHERE list_contains($1, git_commit) AND NOT git_dirty AND statistics_version = $2
    AND model IS NOT DISTINCT FROM coalesce($3, model)
    AND run_id IN (SELECT run_id FROM _properties WHERE key = $4 AND list_contains($5, value))
ORDER BY {series.BY_TIME}"""


@dataclass
class ScriptRuns:
    """The runs of one script. `failures` says why some commits gave none."""

    recorder: Recorder
    model: str | None
    by_work: bool
    failures: dict[str, str] = field(default_factory=dict)
    recorded: int = 0
    _growth: dict[tuple[str, str], float] = field(default_factory=dict)

    def stored(self, commits: Sequence[str], *, with_lines: bool = False) -> list[Record]:
        """Oldest first. Runs `with_lines` had Python's tracer on, which slows them."""
        tracers = {with_lines, with_lines or self.by_work}
        digests = [self.recorder.digest(python_tracer=each) for each in tracers]
        model = None if with_lines else self.model
        parameters = list(commits), catalog.MODEL_VERSION, model, commands.PROPERTY, digests
        with warehouse.reading(self.recorder.warehouse) as connection:
            return fetch(connection, Query(_STORED, parameters)).records()

    def record(self, commit: str, progress: str, *, with_lines: bool = False) -> None:
        log.info("%s: recording %s %s", progress, commit[:7], subject_of(commit))
        self.recorded += 1
        try:
            name = self.recorder.record(
                commit, None if with_lines else self.model, python_tracer=with_lines or self.by_work
            )
        except ScriptError as error:
            self.skip(commit, str(error))
            return
        own = [
            each for each in self.stored([commit], with_lines=with_lines) if each["name"] == name
        ]
        if not own or not own[0]["busy_time_us"]:
            self.skip(commit, "its run has no ops")
        elif own[0]["step_time_us"] and not (self.by_work or with_lines):
            log.info("  %s a step", duration(own[0]["step_time_us"]))

    def skip(self, commit: str, why: str) -> None:
        if commit not in self.failures:
            log.info("  Skipped %s, as %s", commit[:7], why.partition("\n")[0])
        self.failures[commit] = why

    def trials(self, line: Sequence[str]) -> list[Trial]:
        """Of the commits from a good one to a bad one, in the order of their capture."""
        records = [each for each in self.stored(line) if each["busy_time_us"]]
        ends = [[each for each in records if each["git_commit"] == line[at]] for at in (0, -1)]
        if self.by_work:
            return self._of_work(line, records, ends[0][0]) if ends[0] else []
        if has_steps := all(each["step_time_us"] for side in ends for each in side):
            for each in records:
                if not each["step_time_us"]:
                    self.skip(each["git_commit"], "no steps were found in its run")
            records = [each for each in records if each["step_time_us"]]
        if not records:
            return []
        with warehouse.reading(self.recorder.warehouse) as connection:
            # The script is the same, so without steps the totals can be compared.
            samples = evidence.samples(connection, records)[
                "step" if has_steps else "capture", "time"
            ]
            own = [samples[each["run_id"]] for each in records]
            totals = [signals.Figures(each.time_us) for each in own]
            figures = signals.read(connection, records) if has_steps else totals
        places = [line.index(each["git_commit"]) for each in records]
        return list(map(Trial, places, figures, own))

    def _of_work(self, line: Sequence[str], records: list[Record], good: Record) -> list[Trial]:
        found = []
        for each in records:
            try:
                growth = 1.0 if each is good else self._growth_since(good, each)
            except OpledgerError as error:
                self.skip(each["git_commit"], f"its work cannot be compared\n{error}")
            else:
                sample = Sample(growth, run_id=each["run_id"])
                found.append(Trial(line.index(each["git_commit"]), signals.Figures(growth), sample))
        return found

    def _growth_since(self, good: Record, record: Record) -> float:
        """The largest ratio among the measures that grew. Growth with no ratio counts as 2."""
        key = good["run_id"], record["run_id"]
        if key not in self._growth:
            with warehouse.reading(self.recorder.warehouse) as connection:
                found = check_work(
                    connection, series.run_of(record), series.run_of(good), None, None
                )
            if found.verdict == "inconclusive":
                raise OpledgerError(found.reasons[-1])
            grown = [row["change_pct"] for row in found.work_table.records() if row["has_grown"]]
            ratio = max((2 if pct is None else 1 + pct / 100 for pct in grown), default=1)
            has_others = not found.passed and len(found.reasons) > len(grown)
            self._growth[key] = 2 * ratio if has_others else ratio
        return self._growth[key]


def subject_of(commit: str) -> str:
    return git.ask("log", "-1", "--no-show-signature", "--format=%s", commit, "--") or ""
