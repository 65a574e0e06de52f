"""The commands, as a user runs them."""

import csv
import json

import pytest

import opledger
from support import jobs, reports
from support.xspace import event, host, op, tpu

HOSTILE = "=HYPERLINK(1)|<b>*x*\x1b[31m',\""


@pytest.fixture
def run(db, capture):
    trace = tpu(op("dot", 0, 60, op_name="jit(f)/mlp/dot_general"), op("tanh", 70, 100))
    return db.ingest(capture(trace + host(event("load:Read", 0, 5))), name="base", model="gpt")[0]


def rows(cli, *arguments):
    return json.loads(cli(*arguments, "--format", "json").stdout)


def test_ingest_then_ops(cli, capture):
    done = cli("ingest", capture(tpu(op("dot", 0, 1500))), "--model", "gpt", "--label", "a=b=c")
    assert done.stderr.startswith("Stored capture0")
    assert "1.50 ms" in cli("ops", "latest").stdout
    assert [(r["model"], r["labels"]) for r in rows(cli, "runs")] == [("gpt", {"a": "b=c"})]


def test_ops_filters_and_idle(cli, run):
    def shares(*flags):
        found = rows(cli, "ops", "base", "--side", "device", *flags)
        return [(row["op_type"], round(row["device_self_pct"])) for row in found]

    assert shares() == [("dot_general", 60), ("tanh", 30), ("IDLE", 10)]
    assert shares("--no-idle") == [("dot_general", 67), ("tanh", 33)]
    assert shares("--name", "MLP") == shares("--type", "dot") == [("dot_general", 60)]
    assert shares("--name", "%") == []
    assert "more rows" in cli("ops", "base", "--top", "1").stderr


@pytest.mark.parametrize(
    ("by", "column", "first"),
    [
        ("type", "op_type", "dot_general"),
        ("scope", "scope", "mlp"),
        ("category", "category", "dot"),
        ("hlo", "hlo_op", "dot"),
    ],
)
def test_ops_groupings(cli, run, by, column, first):
    assert rows(cli, "ops", "base", "--by", by, "--no-idle")[0][column] == first
    assert first in cli("ops", "base", "--by", by).stdout


def test_csv_is_exact_when_plain_and_lined_up_when_pretty(cli, run):
    plain = list(csv.DictReader(cli("ops", "--no-idle", "--format", "csv").stdout.splitlines()))
    assert float(plain[0]["device_self_pct"]) == pytest.approx(200 / 3, rel=1e-15)
    lines = cli("ops", "--no-idle", "--format", "csv", "--pretty").stdout.splitlines()
    assert len({len(line) for line in lines}) == 1
    assert [cell.strip() for cell in next(csv.reader(lines))] == list(plain[0])
    assert " 66.667," in lines[1]


def test_users_text_stays_text(cli, db, run):
    cli("label", "base", f"note={HOSTILE}", "--name", HOSTILE)
    assert rows(cli, "runs", "--label", f"note={HOSTILE}")[0]["name"] == HOSTILE
    (row,) = csv.DictReader(cli("runs", "--format", "csv").stdout.splitlines())
    assert row["name"] == "'" + HOSTILE
    assert "\x1b" not in cli("runs").stdout + cli("show").stdout
    assert r"\|\<b\>\*x\*" in cli("runs", "--format", "markdown").stdout


def test_label_sets_and_deletes(cli, run):
    cli("label", "base", "a=1", "b=2", "--device-kind", "v5p")
    cli("label", "base", "a=")
    assert [(r["labels"], r["device_kind"]) for r in rows(cli, "runs")] == [({"b": "2"}, "v5p")]
    assert "KEY=VALUE" in cli("label", "base", "oops", status=2).stderr


def test_rm_asks_first(cli, db, run):
    assert "--yes" in cli("rm", "base", status=2).stderr
    assert len(db.runs()) == 1
    cli("rm", "base", input="y\n")
    assert len(db.runs()) == 0


def test_an_empty_warehouse_explains_itself_and_is_not_created(cli, db_path):
    assert rows(cli, "runs") == []
    assert "opledger demo" in cli("ops", "latest", status=2).stderr
    assert "self_time_us" in cli("schema", "framework_op_stats").stdout
    assert not db_path.exists()


def test_db_is_taken_before_or_after_the_command(cli, db_path, run):
    elsewhere = {"OPLEDGER_DB": "nowhere.duckdb"}
    assert "base" in cli("--db", db_path, "runs", env=elsewhere).stdout
    assert "base" in cli("runs", "--db", db_path, env=elsewhere).stdout


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM _runs",
        "SELECT 1; DROP VIEW runs",
        "COPY runs TO 'out.csv'",
        "EXPLAIN ANALYZE COPY runs TO 'out.csv'",
        "COPY (PIVOT runs ON model USING count(*) GROUP BY name) TO 'out.csv'",
        "ATTACH 'other.duckdb'",
        "SET threads = 1",
    ],
)
def test_sql_is_read_only(db, run, statement, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(opledger.QueryError, match="read-only"):
        db.sql(statement)
    assert not (tmp_path / "out.csv").exists()


def test_sql_runs_queries_of_any_form(cli, db, run):
    assert rows(cli, "sql", "PIVOT runs ON model USING count(*) GROUP BY name") == [
        {"name": "base", "gpt": 1}
    ]
    assert db.sql("PIVOT runs ON model USING count(*) GROUP BY name").rows() == [("base", 1)]
    assert (
        cli("sql", "-", "--format", "csv", input="SELECT name FROM runs").stdout == "name\nbase\n"
    )
    assert db.sql("SELECT model FROM runs WHERE name = $name", {"name": "base"}).item() == "gpt"
    assert rows(cli, "sql", "SELECT 'nan'::DOUBLE AS x, 1.5 AS y") == [{"x": None, "y": 1.5}]
    assert cli("sql", "SELECT now()").stdout.startswith("now()")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["sql", "FROM framework_op_stat"], "Did you mean framework_op_stats"),
        (["sql", "SELECT self_time FROM framework_op_stats"], "Did you mean self_time_us"),
        (["sql", "SELECT r.modle FROM runs AS r"], "Did you mean model"),
        (["schema", "kernal_stats"], "Did you mean kernel_stats"),
    ],
)
def test_a_misspelling_gets_a_suggestion(cli, run, arguments, hint):
    assert hint in cli(*arguments, status=2).stderr


def test_it_is_said_which_run_latest_is(cli, capture):
    cli("ingest", capture(jobs.gpu_job(day=1)), "--name", "newer")
    older = cli("ingest", capture(jobs.tpu_job()), "--name", "older")
    assert "`latest` is still newer" in older.stderr
    assert cli("ops").stderr.startswith("newer")


def test_show_prints_what_a_report_holds(cli, db):
    reports.store(db, "blade")
    assert "Prune" in cli("show").stdout


def test_a_query_on_a_missing_warehouse_says_so(cli):
    assert "does not exist" in cli("sql", "FROM runs").stderr


def test_letters_that_the_locale_lacks_are_escaped(cli, db, capture):
    db.ingest(capture(tpu(op("dot", 0, 60))), name="zoë-模型")
    ascii_only = {"PYTHONIOENCODING": "ascii"}

    assert "zo\\xeb-\\u6a21\\u578b" in cli("runs", env=ascii_only).stdout
    assert (
        json.loads(cli("runs", "--format", "json", env=ascii_only).stdout)[0]["name"] == "zoë-模型"
    )
