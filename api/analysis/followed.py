"""What a history follows, and the query that gives its value in each run."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, fetch
from ...sql.engine.suggestions import suggestion
from ..selects.conditions import Conditions
from . import parts, series

_MOST_PROGRAMS = 10


class Value(NamedTuple):
    subject: str
    unit: str
    of_run: str | None
    """An expression on `runs`."""
    of_ops: str = ""
    """An aggregate over one run's `_device_ops`."""


_OPS_TIME = "sum(if(step_basis = 'capture', NULL, coalesce(per_step_ps, 0))) / 1e6"

VALUES = {
    "time": Value("step time", "us", "step_time_us", _OPS_TIME),
    "idle": Value("idle time", "us", "step_time_us - step_busy_us"),
    "flops": Value("FLOPs per step", "FLOP", "flops_per_step", "sum(per_step_flops)"),
    "bytes": Value("bytes per step", "B", None, "sum(per_step_bytes)"),
    "memory": Value("peak memory", "B", "peak_memory_bytes"),
}
_BUSY = VALUES["time"]._replace(subject="busy time", of_run="step_busy_us")


class Wanted(NamedTuple):
    """`parts` has the name of at most one op, scope, category or program."""

    value: str
    parts: Mapping[str, str | None]
    busy_only: bool = False

    def part(self) -> tuple[str, str] | None:
        """The kind and name of the part to follow, if any. Raises if the options conflict."""
        named = [(kind, text) for kind, text in self.parts.items() if text is not None]
        if self.value not in VALUES:
            raise OpledgerError(
                f"A history cannot follow {self.value!r}. Choose {', '.join(VALUES)}."
            )
        if len(named) > 1:
            raise OpledgerError(
                "Follow one thing at a time: an op, a scope, a category or a program."
            )
        if self.busy_only and self.value != "time":
            raise OpledgerError(f"--busy-only is about time, and not about {self.value}.")
        for kind, _ in named:
            if not VALUES[self.value].of_ops or (kind == "program" and self.value != "time"):
                raise OpledgerError(f"--value {self.value} is of a whole run. Leave out --{kind}.")
        return named[0] if named else None


class Followed(NamedTuple):
    subject: str
    unit: str
    expression: str
    join: Query = Query("")
    program: str | None = None

    def query(self, where: Conditions, run_ids: list[str] | None = None) -> Query:
        """With `run_ids`, only those runs, in that order."""
        text = (
            "SELECT run_id, name, started_at, device_kind, device_count, labels, warning_count,\n"
            f"  step_basis, step_time_us, {self.expression if self.unit == 'us' else 'NULL::DOUBLE'}"
            " AS value_us,\n  period_us, git_commit, git_dirty, peak_memory_bytes, memory_source,\n"
            f"  ({self.expression})::DOUBLE AS value\nFROM runs\n{self.join.text}WHERE {where}\n"
        )
        parameters = [*self.join.parameters, *where.parameters]
        if run_ids is None:
            return Query(f"{text}ORDER BY {series.BY_COMMIT}", parameters)
        order = "  AND list_contains(?, run_id)\nORDER BY list_position(?, run_id)"
        return Query(text + order, [*parameters, run_ids, run_ids])


def choose(connection: Connection, where: Conditions, wanted: Wanted) -> Followed:
    value = _BUSY if wanted.busy_only else VALUES[wanted.value]
    named = wanted.part()
    if named and named[0] == "program":
        return _find_program(programs(connection, where), named[1])
    if value.of_run and not named:
        return Followed(value.subject, value.unit, value.of_run)
    runs = f"run_id IN (SELECT run_id FROM runs WHERE {where})"
    if not named:
        join = _join(value.of_ops, "_device_ops", runs, where.parameters)
        return Followed(value.subject, value.unit, "part", join)
    part = parts.find(connection, where, *named)
    subject = f"{named[0]} {part.name}"
    if value.unit != "us":
        subject = f"{value.subject} of {subject}"
    # Not from op_history and its like, which would add up the ops of every other run first.
    rows = f"{runs}\n  AND {part.condition}"
    join = _join(value.of_ops, "_device_ops", rows, [*where.parameters, part.name])
    # A part that a run lacks counts as 0, but one whose work is not known does not.
    expression = "if(step_time_us IS NULL, NULL, if(is_present, part, 0))"
    return Followed(subject, value.unit, expression, join)


def programs(connection: Connection, where: Conditions) -> dict[str, Followed]:
    """The runs' programs by name, the largest first. A name includes only the shapes that tell a
    program from others of its name, so it stays the same if a shape that they share changes."""
    text = f"""\
SELECT identity, arg_max(concat_ws(' ', program, inputs), length(coalesce(inputs, ''))) AS name
FROM _program_times
WHERE median_us > 0 AND run_id IN (SELECT run_id FROM runs WHERE {where})
GROUP BY identity
ORDER BY sum(sum(wall_pct)) OVER (PARTITION BY name) DESC, name, identity"""
    identities = defaultdict(list)
    for identity, name in fetch(connection, Query(text, where.parameters)).rows:
        identities[name].append(identity)
    condition = "list_contains(?, identity)"
    return {
        name: Followed(
            f"median execution of {name}",
            "us",
            "part",
            _join("min(median_us)", "_program_times", condition, [own]),
            name,
        )
        for name, own in identities.items()
    }


def main_programs(connection: Connection, where: Conditions) -> list[Followed]:
    return list(programs(connection, where).values())[:_MOST_PROGRAMS]


def _find_program(known: Mapping[str, Followed], text: str) -> Followed:
    fitting = [text] if text in known else [name for name in known if text.lower() in name.lower()]
    if len(fitting) == 1:
        return known[fitting[0]]
    if fitting:
        listed = ", ".join(map(repr, fitting[:_MOST_PROGRAMS]))
        raise OpledgerError(f"{text!r} fits {len(fitting)} programs. Choose one: {listed}")
    hint = suggestion(text, known) or " `opledger show RUN` lists them."
    raise OpledgerError(f"These runs have no program {text!r}.{hint}")


def _join(total: str, source: str, condition: str, parameters: list[object]) -> Query:
    return Query(
        f"LEFT JOIN (\n  SELECT run_id, {total} AS part, true AS is_present\n  FROM {source}\n"
        f"  WHERE {condition}\n  GROUP BY run_id\n) USING (run_id)\n",
        parameters,
    )
