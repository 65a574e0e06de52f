"""Every query in the cookbook runs, and the manual shows the same ones."""

import os
from pathlib import Path

import pytest

import opledger
from opledger.data.cookbook import recipes
from opledger.sql import warehouse
from support.histories import add_runs
from support.xspace import op, tpu

PAGE = Path(__file__).resolve().parents[1] / "docs" / "cookbook.md"
INTRODUCTION = """# Cookbook

Queries over all the runs in a warehouse. Each works unedited in `opledger sql -`, in `db.sql()`, or
in plain DuckDB on the file. [Views](views.md) describes the columns.
"""


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    db = opledger.connect(folder / "ledger.duckdb")
    trace = tpu(op("dot", 0, 1), op("add", 3, 4)).but(errors=("overflow",), start_ns=10**18)
    db.ingest(trace.write(folder / "a.xplane.pb"), model="old")
    add_runs(db, [{"mlp/dot": 100}] * 3, labels={"batch": "8"})
    add_runs(db, [{"mlp/dot": 130, "attention/exp": 20}], labels={"batch": "16"})
    with warehouse.writing(db.path) as connection:
        connection.execute(
            "INSERT INTO _properties SELECT run_id, 'jax_version', if(name = 'r4', '2', '1') "
            "FROM _runs"
        )
    return db


@pytest.mark.parametrize("recipe", recipes(), ids=lambda recipe: recipe.title)
def test_a_query_returns_rows(filled, recipe):
    assert filled.sql(recipe.sql).height > 0


def test_queries_give_the_right_answers(filled):
    def first(title):
        (recipe,) = (each for each in recipes() if each.title == title)
        return filled.sql(recipe.sql).row(0)

    assert first("The largest jumps between runs") == ("gpt", "r4", "r3", 150, 50)
    assert first("Ops that grew the most")[2:] == ("mlp/dot", 100, 130, 30)
    assert first("Ops that appeared")[2:] == ("attention/exp", "r4", 20)
    assert first("What changed in the environment")[1:] == ("r4", "jax_version", "1", "2", 100, 150)


def test_the_page_is_current():
    page = INTRODUCTION + "".join(
        f"\n## {each.title}\n\n{each.description}\n\n```sql\n{each.sql}\n```\n"
        for each in recipes()
    )
    if os.environ.get("UPDATE_DOCS"):
        PAGE.write_text(page, "utf-8")
    assert len(recipes()) >= 12
    assert PAGE.read_text("utf-8") == page, "run with UPDATE_DOCS=1"
