"""The arguments and options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from opledger import OpledgerError
from opledger.app.cli.output import Format

Db = Annotated[
    Path | None,
    typer.Option(
        "--db", metavar="FILE", help="The warehouse. Default: $OPLEDGER_DB, else ./opledger.duckdb."
    ),
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the result.")]
Pretty = Annotated[bool, typer.Option("--pretty", help="Round CSV and line up its columns.")]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's name or id, latest, or latest~N.")
]
Name = Annotated[str | None, typer.Option("--name", help="The run's unique name.")]
Model = Annotated[str | None, typer.Option("--model", help="The model to file the run under.")]
DeviceKind = Annotated[
    str | None, typer.Option("--device-kind", help="The kind of device, if the file does not say.")
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="A label. Repeatable.")
]
Program = Annotated[
    str | None, typer.Option("--program", help="The program whose executions are the steps.")
]
DeviceFilter = Annotated[
    str | None, typer.Option("--device-kind", help="Only runs whose device kind contains this.")
]
LabelFilter = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Only runs with this label. Repeatable."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def parse_labels(pairs: Iterable[str] | None) -> dict[str, str]:
    labels = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise OpledgerError(f"{pair!r} is not a label. Write KEY=VALUE.")
        labels[key] = value
    return labels


def confirm(question: str) -> None:
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise OpledgerError("Nothing was changed. Pass --yes to go ahead without being asked.")
