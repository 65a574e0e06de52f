"""The part of a run that the op views are of: all of it, its steady steps, or one program."""

from dataclasses import dataclass
from typing import Any

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, fetch
from ...sql.store.runs import Run

_PROGRAMS = """\
SELECT program, program_number, inputs
FROM _program_times
WHERE run_id = ?
ORDER BY rank"""
_IN_STEPS = "SELECT 1 FROM _part_ops(?, ?, ?) WHERE run_id = ? AND kind <> 'idle' LIMIT 1"


@dataclass(frozen=True)
class Focus:
    """`arguments` are those of the macro _part_ops."""

    description: str
    arguments: tuple[str, str | None, int | None] = ("capture", None, None)


WHOLE = Focus("over its whole capture")


def choose(
    connection: Connection, run: Run, by: str, *, per_step: bool, program: str | None
) -> Focus:
    """A program that runs outside the steps, or in a run without any, is given per execution."""
    if by == "kernel":
        raise OpledgerError("Kernels are counted over the whole capture only. Try --by op.")
    name, number, what = None, None, ""
    if program is not None:
        first, *others = _programs_named(connection, run, program)
        name, number = first["program"], None if others else first["program_number"]
        what = f"{name if others else _label(first)} "
    if not per_step:
        return Focus(what + WHOLE.description, ("capture", name, number))
    if connection.execute(_IN_STEPS, ["step", name, number, run.run_id]).fetchall():
        return Focus(f"{what}per steady step and device", ("step", name, number))
    if name is not None:
        return Focus(f"{what}per execution and device", ("execution", name, number))
    is_old = "FROM runs WHERE run_id = ? AND step_basis <> 'capture' AND statistics_version < 2"
    if connection.execute(is_old, [run.run_id]).fetchall():
        raise OpledgerError(f"{run} has no times per step yet. Run `opledger rebuild --outdated`.")
    raise OpledgerError(
        f"{run} has no ops in steady steps. Add --program NAME for one program's per execution."
    )


def steps_or_whole(connection: Connection, run: Run) -> Focus:
    """What an overview is of. A whole capture also holds warm-up, and kernels launched before it
    began, so it serves only a run without steady steps."""
    try:
        return choose(connection, run, "op", per_step=True, program=None)
    except OpledgerError:
        return WHOLE


def _programs_named(connection: Connection, run: Run, name: str) -> list[dict[str, Any]]:
    """All of that name, or with its inputs, as other commands print it, one of them."""
    ran = fetch(connection, Query(_PROGRAMS, [run.run_id])).records()
    for wanted in (name, f"jit_{name}"):
        if found := [each for each in ran if wanted in (each["program"], _label(each))]:
            return found
    names = list(dict.fromkeys(each["program"] for each in ran))
    known = f"These did: {', '.join(names[:20])}." if names else "It has none."
    raise OpledgerError(f"No program named {name!r} ran in {run}. {known}")


def _label(program: dict[str, Any]) -> str:
    return " ".join(filter(None, (program["program"], program["inputs"])))
