"""Each model's header is true, and dialects and shared models meet only in the contract."""

import inspect
import re

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from opledger.sql.engine import catalog, per_run
from opledger.sql.engine.tables import MODEL_TABLES, RAW_TABLES
from opledger.sql.loops import devices as loops

MODELS = per_run.models()
RELATIONS = [model for model in MODELS if model.target]
DIALECTS = [model for model in RELATIONS if model.folder.startswith("dialects")]
SHARED = [model for model in RELATIONS if model not in DIALECTS]
DIALECT_RELATIONS = {model.target for model in DIALECTS if model.creates}


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: model.name)


def text_of(model):
    return (per_run.ROOT / f"{model.name}.sql").read_text("utf-8")


def tables_read(sql):
    """What its queries select from, but for their own CTEs and DuckDB's table functions."""
    queries = (
        statement.find(exp.Select)
        if isinstance(statement, exp.Delete)
        else statement.expression
        if isinstance(statement, exp.Create | exp.Insert)
        else statement
        for statement in sqlglot.parse(sql, "duckdb")
    )
    return {
        source.this.name if source.name == "" else ".".join(part.name for part in source.parts)
        for query in filter(None, queries)
        for scope in traverse_scope(query)
        for source in scope.sources.values()
        if isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier | exp.Anonymous)
    }


@each(RELATIONS)
def test_a_model_says_what_one_row_is_and_what_it_reads(model):
    assert re.match(r"-- One row (per|if) ", text_of(model))
    given = inspect.getsource(loops) if model.given == "loops" else ""
    read = tables_read(text_of(model)) | tables_read(model.when or "")
    assert ("swept" in read) == bool(model.sweep)
    read = read - {"swept"} | set(model.sweep[1:])
    assert list(model.reads) == sorted(read | set(re.findall(r"FROM (\w+\.\w+)", given)))


def test_a_view_says_what_it_reads():
    assert len(catalog.views()) == len(list((per_run.ROOT.parent / "views").glob("*/*.sql")))
    for view in catalog.views().values():
        assert list(view.reads) == sorted(tables_read(view.select)), view.name


@each(RELATIONS)
def test_a_model_writes_one_relation(model):
    written = {
        ".".join(part.name for part in statement.this.find(exp.Table).parts)
        for statement in filter(None, sqlglot.parse(text_of(model), "duckdb"))
    }
    assert written == {model.target}
    if model.creates:
        assert model.name.endswith(model.target.replace(".", "/"))


def test_a_model_runs_after_those_that_make_what_it_reads():
    made = {"_runs", *RAW_TABLES, *MODEL_TABLES}
    for model in RELATIONS:
        made |= {model.target} if model.creates else set()
        assert {*model.reads, model.target} <= made, model.name


@each(DIALECTS)
def test_a_dialect_writes_only_the_contract_and_its_own_relations(model):
    """Kernels are the exception: no shared model has anything to add to them."""
    assert (
        model.creates
        or model.target.startswith("contract.")
        or model.target
        in {
            "_kernels",
            "_memories",
            *DIALECT_RELATIONS,
        }
    )


@each(SHARED)
def test_a_shared_model_knows_no_dialect(model):
    assert DIALECT_RELATIONS.isdisjoint({*model.reads, model.target})
    if model.folder != "raw":
        assert {"_event_names", "_event_kinds", "_event_stats", "_hlo_instructions"}.isdisjoint(
            model.reads
        )
