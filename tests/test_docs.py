"""The manual keeps up with the product."""

import os
import re
from pathlib import Path

import click

import opledger
from opledger.app.cli import cli

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"


def view_reference(db):
    lines = [
        "# Views",
        "",
        "`opledger schema [VIEW]` prints the same text, which comes from the headers in `sql/views`.",
        "Names that start with `_` are private. Shares run from 0 to 100.",
    ]
    for view, description in db.schema().rows():
        lines += [
            "",
            f"## {view}",
            "",
            description,
            "",
            "| Column | Type | Meaning |",
            "|---|---|---|",
        ]
        for column, kind, meaning in db.schema(view).rows():
            assert meaning, f"{view}.{column} is not documented"
            lines.append(f"| `{column}` | {kind} | {meaning} |")
    return "\n".join(lines) + "\n"


def test_the_view_reference_is_current(db, capture):
    from support.xspace import op, tpu

    db.ingest(capture(tpu(op("dot", 0, 1))))
    if os.environ.get("UPDATE_DOCS"):
        (DOCS / "views.md").write_text(view_reference(db), "utf-8")
    assert (DOCS / "views.md").read_text("utf-8") == view_reference(db), "run with UPDATE_DOCS=1"


def commands(group, prefix="opledger"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_every_command_and_flag_is_documented_and_has_an_example():
    manual = (DOCS / "commands.md").read_text("utf-8")
    for words, command in commands(cli):
        assert f"`{words}" in manual
        assert f"Example: {words}" in command.help
        for option in command.params:
            if isinstance(option, click.Option):
                assert any(flag in manual for flag in option.opts + option.secondary_opts), option


def test_every_public_name_is_documented():
    manual = (DOCS / "python.md").read_text("utf-8")
    methods = [name for name in vars(opledger.Ledger) if not name.startswith("_")]
    assert [
        name for name in opledger.__all__ + methods if not re.search(rf"\b{name}\b", manual)
    ] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    for page in DOCS.glob("*.md"):
        assert f"docs/{page.name}" in (ROOT / "README.md").read_text("utf-8")
