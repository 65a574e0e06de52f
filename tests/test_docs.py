"""The manual keeps up with the product."""

import inspect
import os
import re
from pathlib import Path

import click
import pytest

import opledger
from opledger.app.cli import cli
from support.xspace import op, tpu

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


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


def said_of(words):
    """A command's own row in the manual, after the text that introduces its table."""
    for section in (DOCS / "commands.md").read_text("utf-8").split("\n## "):
        if row := re.search(rf"^\| `{words}[ `].*", section, re.MULTILINE):
            return section.partition("\n|")[0] + row[0]
    pytest.fail(f"`{words}` has no row")


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z-]+", text))


@pytest.mark.parametrize(("words", "command"), list(commands(cli)), ids=lambda each: str(each)[:20])
def test_a_command_has_an_example_and_its_row_has_its_flags(words, command):
    assert f"Example: {words}" in command.help
    for_all = flags_in((DOCS / "commands.md").read_text("utf-8").partition("## Storing runs")[0])
    options = [each for each in command.params if isinstance(each, click.Option)]
    documented = flags_in(said_of(words))
    spellings = [{*each.opts, *each.secondary_opts} for each in options]
    assert [each for each in spellings if not each & (documented | for_all)] == []
    assert documented - for_all.union(*spellings) == set()


def test_every_public_name_is_documented():
    manual = (DOCS / "python.md").read_text("utf-8")
    methods = [name for name in vars(opledger.Ledger) if not name.startswith("_")]
    assert [name for name in methods if f"| `db.{name}(" not in manual] == []
    assert [n for n in opledger.__all__ if not re.search(rf"`(opledger\.)?{n}[`(]", manual)] == []


@pytest.mark.parametrize("name", [name for name in vars(opledger.Ledger) if name[0] != "_"])
def test_a_method_is_documented_with_its_own_arguments(name):
    call = re.search(rf"^\| `db\.{name}\((.*?)\)`", (DOCS / "python.md").read_text("utf-8"), re.M)
    _, *parameters = inspect.signature(getattr(opledger.Ledger, name)).parameters.values()
    named = [each.name for each in parameters if each.kind != each.VAR_POSITIONAL]
    assert re.findall(r"(?:^| )(\w+)(?=[=,]|$)", call[1]) == named


def test_paths_in_the_docs_exist():
    for page in PAGES:
        text = page.read_text("utf-8")
        for path in re.findall(r"(?<![\w/])(?:api|app|ingest|sql|tests)/[\w/.-]*\w", text):
            assert "NAME" in path or (ROOT / path).exists(), f"{page.name} names {path}"


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def exists(target, anchor):
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links
        if not exists(page.parent / (path or page.name), anchor)
    ]
    assert broken == []


def test_pages_named_in_the_source_exist():
    folders = [ROOT / name for name in ("api", "app", "data", "ingest", "sql", "tests")]
    files = [*ROOT.iterdir(), *(file for folder in folders for file in folder.rglob("*"))]
    broken = [
        f"{file.relative_to(ROOT)} names {name}"
        for file in files
        if file.suffix in (".py", ".sql", ".toml")
        for name, anchor in re.findall(r"docs/([\w-]+\.md)#?([\w-]*)", file.read_text("utf-8"))
        if not exists(DOCS / name, anchor)
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []
