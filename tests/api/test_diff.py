"""Two runs compared, and many side by side."""

import json
import subprocess
import sys

import pytest

import opledger
from opledger.api.analysis import diff as diffing
from opledger.api.display import of_changes
from opledger.sql.engine import catalog, queries
from support import corpus
from support.workloads import tpu_executions
from support.xspace import event, hlo, host, instruction

BASE = [
    ("fusion.1", "jit(f)/jit(main)/attention/dot_general", 40),
    ("fusion.2", "jit(f)/jit(main)/mlp/dot_general", 30),
    ("fusion.3", "jit(f)/jit(main)/mlp/add", 20),
    ("copy.7", "", 10),
]


@pytest.fixture
def store(db, capture):
    def run(body, extra=None, *, steps=4, name=None, **options):
        trace = tpu_executions([body] * steps, **options)
        return db.ingest(capture(trace + extra if extra else trace), name=name)[0]

    return run


def changed(diff):
    rows = diff.rows.filter(diff.rows["delta_us"].abs() > 1e-6)
    return rows.select("name", "delta_us", "status", "matched_by").rows()


def assert_adds_up(db, base, run):
    for by in ("op", "scope", "type", "category", "program"):
        diff = db.diff(base, run, by=by)
        assert diff.rows["base_us"].sum() == pytest.approx(diff.base_us)
        assert diff.rows["new_us"].sum() == pytest.approx(diff.new_us)
        assert diff.rows["delta_us"].sum() == pytest.approx(diff.new_us - diff.base_us, abs=1e-6)


def test_renumbering_and_renaming_change_nothing(db, store):
    renamed = [
        (f"{name}{n}", op_name.replace("jit(f)/jit(main)", "jit(step)"), time)
        for n, (name, op_name, time) in enumerate(BASE)
    ]
    diff = db.diff(store(BASE), store(renamed, steps=9, program="jit_step"))
    assert (diff.verdict, diff.change_pct, changed(diff)) == ("no change", 0, [])
    assert sorted(diff.rows["matched_by"]) == ["idle", *["op"] * 4]


def test_fusions_split_or_merged_in_a_scope_change_nothing(db, store):
    split = [
        *BASE[:2],
        ("fusion.8", "jit(f)/mlp/add", 12),
        ("fusion.9", "jit(f)/mlp/mul", 8),
        BASE[3],
    ]
    merged = [BASE[0], ("fusion.5", "jit(f)/mlp/tanh", 50), BASE[3]]
    base, others = store(BASE), [store(split), store(merged)]
    for diff in [db.diff(base, each) for each in others] + [db.diff(each, base) for each in others]:
        assert (diff.verdict, changed(diff)) == ("no change", [])
        assert ("mlp", "scope") in diff.rows.select("name", "matched_by").rows()


def test_a_fusion_across_scopes_is_matched_through_its_members(db, store):
    merged = [("fusion.4", "jit(f)/attention/dot_general", 60), BASE[1], BASE[3]]
    members = hlo(instruction("add.1", op_name="jit(f)/mlp/add", inside="fusion.4"))
    diff = db.diff(store(BASE), store(merged, members))
    assert changed(diff) == []
    assert diff.rows.select("new_us", "matched_by").row(0) == (60, "fusion")


def test_a_slower_scope_is_blamed_although_its_fusions_changed(db, store):
    base, slower = store(BASE), store([BASE[0], ("fusion.5", "jit(f)/mlp/tanh", 80), BASE[3]])
    for by in ("op", "scope"):
        diff = db.diff(base, slower, by=by)
        assert (diff.verdict, changed(diff)) == ("slower", [("mlp", 30, "matched", "scope")])
    assert db.diff(slower, base).verdict == "faster"
    assert_adds_up(db, base, slower)


def test_a_renamed_scope_falls_back_to_its_category(db, store):
    diff = db.diff(store(BASE), store([("fusion.1", "jit(f)/attn/dot_general", 45), *BASE[1:]]))
    assert changed(diff) == [("fusion", 5, "matched", "category")]


def test_added_and_removed_ops_have_no_percentage(db, store):
    diff = db.diff(store(BASE), store([*BASE[:3], ("sort.1", "jit(f)/sort", 25)]))
    assert changed(diff) == [("jit(f)/sort", 25, "added", None), ("copy.7", -10, "removed", None)]
    assert diff.rows["change_pct"].to_list()[:2] == [None, None]


def test_a_stall_between_annotated_steps_is_idle(db, store):
    base, stalled = store(BASE, annotated=True), store(BASE, annotated=True, gap=60)
    assert changed(db.diff(base, stalled)) == [("IDLE", 50, "matched", "idle")]
    assert_adds_up(db, base, stalled)


def test_runs_are_compared_on_the_weaker_basis_with_a_warning(db, store):
    diff = db.diff(store(BASE, annotated=True), store(BASE))
    assert (diff.basis, diff.base_us, diff.verdict) == ("execution", 110, "no change")
    assert "different bases" in diff.warnings[0]


def test_the_convolution_captures(db, cli):
    for name in ("legacy", "08"):
        db.ingest(corpus.xplane(f"amd-jax-conv-{name}"), name=name, labels={"jax": name})
    diff = json.loads(cli("diff", "legacy", "08", "--busy-only", "--format", "json").stdout)
    assert -10 < diff["change_pct"] < 2
    assert diff["rows"][0]["name"].endswith("conv_general_dilated")
    unmatched = [row for row in diff["rows"] if row["matched_by"] != "op"]
    assert unmatched[0]["name"] == "__amd_rocclr_copyBuffer.kd"
    assert sum(row["new_us"] for row in unmatched[1:]) < 1  # two kernels that lost their names
    assert {"property": "label.jax", "base": "legacy", "new": "08"} in diff["differences"]
    assert any("different numbers of devices" in warning for warning in diff["warnings"])
    assert db.sql("SELECT count(*) FROM op_diff('legacy', '08')").item() == len(diff["rows"]) + 1
    assert_adds_up(db, "legacy", "08")


def test_captures_without_steps_get_no_verdict_unless_they_ran_alike(db):
    gemm, attention = db.ingest([corpus.xplane("amd-jax-gemm"), corpus.xplane("amd-jax-attention")])
    assert (db.diff(gemm, attention).basis, db.diff(gemm, attention).verdict) == (
        "capture",
        "inconclusive",
    )
    assert_adds_up(db, gemm, attention)
    same = db.diff(attention, attention)
    assert (same.verdict, changed(same)) == ("no change", [])


def test_nothing_to_compare_is_said_plainly(db, store, capture, cli):
    store(BASE, name="base")
    db.ingest(capture(host(event("nothing", 0, 5))), name="blank")
    assert "blank has no timed device ops" in cli("diff", "base", "blank", status=2).stderr
    assert (
        "There is no run 'bass'. Did you mean base?" in cli("diff", "bass", "base", status=2).stderr
    )
    with pytest.raises(opledger.OpledgerError, match="at least two"):
        db.compare("base", "base")


def test_compare_sets_runs_against_the_first(db, store, cli):
    halved = [(name, op_name, time / 2) for name, op_name, time in BASE]
    runs = [store(BASE, name="a"), store(halved, name="b"), store(BASE[:3], name="c")]
    db.label("b", device_kind="TPU v6")
    result = db.compare(*runs).to_dict()
    assert result["common"]["device_count"] == "1"
    assert [run["properties"]["device_kind"] for run in result["runs"]] == [
        "TPU v4",
        "TPU v6",
        "TPU v4",
    ]
    assert [run["speedup"] for run in result["runs"]] == pytest.approx([1, 110 / 60, 110 / 100])
    assert result["runs"][0]["category_pct"] == {"fusion": 90, "copy": 10}
    assert "1.83x" in cli("compare", "a", "b", "c").stdout


def test_a_speed_up_is_the_ratio_of_the_times_shown(db, store, cli):
    store(BASE, name="a", annotated=True, gap=300), store(BASE[:2], name="b")
    store(BASE[:1], name="c", annotated=True)
    rows = db.compare("a", "b", "c").rows
    assert rows.select("time_us", "basis").rows() == [
        (400, "step"),
        (80, "execution"),
        (50, "step"),
    ]
    assert (rows["time_us"] * rows["speedup"]).to_list() == pytest.approx([400] * 3)
    lines = [line.split() for line in cli("compare", "a", "b", "c").stdout.splitlines()]
    assert "step time 400 µs 80.0 µs 50.0 µs".split() in lines  # noqa: SIM905


CAPTURES = """
import sys, time
import jax, opledger
from opledger.data import models

def capture(name, widths, steps, sleep=0.0):
    step, (params, *batch) = models.transformer(widths)
    for _ in range(5):
        params = step(params, *batch)
    with opledger.profile(db=sys.argv[1], name=name):
        for number in range(steps):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                params = step(params, *batch)
            if sleep:
                jax.block_until_ready(params)
                time.sleep(sleep)
        jax.block_until_ready(params)

capture("base", (256, 256), 20)
capture("short", (256, 256), 5)
capture("heavy", (256, 4096), 20)
capture("sleepy", (256, 256), 8, sleep=0.2)
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "ledger.duckdb"
    subprocess.run([sys.executable, "-c", CAPTURES, path], check=True)
    return opledger.connect(path)


@pytest.mark.slow
def test_a_heavier_layer_tops_the_diff_of_real_captures(real):
    assert real.diff("base", "heavy", by="scope").rows["name"][0] == "layer_1/mlp"
    diff = real.diff("base", "heavy")
    assert (diff.verdict, diff.rows["scope"][0]) == ("slower", "layer_1/mlp")
    assert_adds_up(real, "base", "heavy")


@pytest.mark.slow
def test_the_number_of_steps_does_not_enter_a_diff(real):
    diff = real.diff("base", "short")
    step_times = dict(real.runs().select("name", "step_time_us").rows())
    assert (diff.basis, diff.base_us, diff.new_us) == (
        "step",
        pytest.approx(step_times["base"]),
        pytest.approx(step_times["short"]),
    )
    assert set(diff.rows["status"]) == {"matched"}


@pytest.mark.slow
def test_a_real_sleep_shows_as_idle(real):
    """A sleep never ends early, however busy the machine is."""
    name, new_us = real.diff("base", "sleepy").rows.select("name", "new_us").row(0)
    assert name == "IDLE"
    assert new_us > 190_000


@pytest.mark.slow
def test_profile_records_versions_but_not_the_environment(real):
    keys = set(real.sql("SELECT key FROM run_properties")["key"])
    assert {"jax_version", "python_version", "numpy_version"} <= keys
    others = {key for key in keys if not key.endswith("_version")}
    assert others <= {"device_kind", "git_branch", "git_commit", "git_dirty", "xla_flags"}


@pytest.mark.parametrize("few_rows", [0, 1000])
def test_a_long_diff_stays_in_arrow_and_says_the_same(db, store, monkeypatch, few_rows):
    slower = [(name, op_name, 2 * time) for name, op_name, time in BASE[:3]]
    pair = store(BASE), store(slower)
    short = db.diff(*pair)
    monkeypatch.setattr(diffing, "_MANY_OPS", 0)
    monkeypatch.setattr(queries, "_FEW_ROWS", few_rows)
    long = db.diff(*pair)

    assert of_changes.diff(long, top=2)[-1].table.rows == short.table.rows[:2]
    assert of_changes.diff(long, top=2)[-1].left_out == of_changes.diff(short, top=2)[-1].left_out
    assert isinstance(long.table, queries.LongTable) and "rows" not in vars(long.table)
    assert short.causes.height and long.to_dict() == short.to_dict()
    assert long.rows.equals(short.rows)


def test_every_diff_in_sql_names_a_run_that_it_does_not_know(sample):
    diffs = [view for view in catalog.views().values() if view.is_public and view.parameters]
    assert len(diffs) == 6
    for view in diffs:
        grouping = ", 'scope'" if "grouped_by" in view.parameters else ""
        for pair in ("'nope', 'base'", "'base', 'nope'", "'nope', 'nope'"):
            with pytest.raises(opledger.QueryError, match='There is no run "nope"'):
                sample.sql(f"FROM {view.name}({pair}{grouping})")
    assert sample.sql("FROM run_diff(NULL, 'base')").is_empty()
