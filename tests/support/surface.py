"""Lists what users' programs can rely on, a fact on each line.

On a release, add to the kept list: `cd tests && python -m support.surface`.
"""

import dataclasses
import inspect
import tempfile
from pathlib import Path

import click

import opledger
from opledger.app.cli import cli

RELEASED = Path(__file__).parents[1] / "data" / "released-surface.txt"


def facts():
    return {*_command("opledger", cli), *_names(), *_views()}


def _command(name, command):
    yield f"command {name}"
    for at, each in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"command {name}: argument {at} takes {'many' if each.nargs < 0 else each.nargs}"
    for option in (p for p in command.params if isinstance(p, click.Option)):
        for flag in option.opts + option.secondary_opts:
            yield f"command {name}: {flag}{'' if option.is_flag else ' VALUE'}"
            for choice in getattr(option.type, "choices", ()):
                yield f"command {name}: {flag} {getattr(choice, 'value', choice)}"
    needed = [each.name for each in command.params if each.required]
    yield f"command {name}: needs {len(needed)}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from _command(f"{name} {inner}", command.get_command(context, inner))


def _names():
    for name in opledger.__all__:
        value = getattr(opledger, name)
        yield f"python {name}"
        if not inspect.isclass(value):
            yield from _arguments(name, value)
        elif issubclass(value, Exception):
            yield from (f"python {name}: is {base.__name__}" for base in value.__mro__[1:-2])
        else:
            yield from _members(name, value)


def _members(name, kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    for member in {*dir(kind), *(field.name for field in fields)}:
        if not member.startswith("_") or member in ("__enter__", "__exit__"):
            yield f"python {name}.{member}"
            if inspect.isfunction(method := getattr(kind, member, None)):
                yield from _arguments(f"{name}.{member}", method)
    if name in ("Ledger", "Metric", "Timer"):  # the classes that users call
        yield from _arguments(name, kind)


def _arguments(name, function):
    needed = 0
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"python {name}({'*' if each.kind == each.VAR_POSITIONAL else '**'})"
            continue
        needed += each.default is each.empty
        if each.kind != each.KEYWORD_ONLY:
            yield f"python {name}({each.name} at {at})"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"python {name}({each.name}=)"
    yield f"python {name}: needs {needed}"


def _views():
    with tempfile.TemporaryDirectory() as folder:
        db = opledger.connect(Path(folder, "empty.duckdb"))
        db.set_peaks("any", tflops=1)  # a write, as a missing file gets its views at each call
        for view in db.schema()["view"]:
            for column, kind, _ in db.schema(view).rows():
                yield f"view {view}: {column} {kind}"


if __name__ == "__main__":
    kept = set(RELEASED.read_text("utf-8").splitlines()) if RELEASED.exists() else set()
    RELEASED.write_text("".join(f"{fact}\n" for fact in sorted(kept | facts())), "utf-8")
