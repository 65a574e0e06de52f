"""What a history knows of a shift's place, and the values that it follows."""

import json
from itertools import product

import pytest

from opledger import OpledgerError
from opledger.api.analysis import levels
from opledger.sql import warehouse
from support import jobs
from support.histories import add_runs
from support.workloads import tpu_executions, tpu_requests

NOISY_MS = [82, 78, 54, 52, 91, 65, 60, 88, 116, 128, 105, 108, 110]
SLOWED = 8
COMMITS = [f"{n:x}" * 40 for n in range(len(NOISY_MS))]


def by_commit(db, times, **options):
    for commit, time in zip(COMMITS, times, strict=False):
        add_runs(db, [time], labels={"git_commit": commit}, **options)


def set_work(db, **flops_by_op):
    """For each op, a list of its FLOPs from run to run."""
    with warehouse.writing(db.path) as connection:
        for op, amounts in flops_by_op.items():
            connection.execute(
                "UPDATE _ops SET step_calls = 1, work_flops = f, work_bytes = f / 2 FROM (SELECT "
                "run_id, ?[run_key + 1] AS f FROM _runs) AS r WHERE r.run_id = _ops.run_id AND scope = ?",
                [amounts, op],
            )
        connection.execute(
            "UPDATE _summaries AS s SET flops_per_step = "
            "(SELECT sum(work_flops) FROM _ops AS o WHERE o.run_id = s.run_id)"
        )


def test_times_that_do_not_single_a_commit_out_give_a_range(db, cli):
    by_commit(db, NOISY_MS)
    (shift,) = db.history("gpt").shifts
    assert shift.commit is None
    assert set(COMMITS[SLOWED - 1 : SLOWED + 1]) <= set(shift.candidates)
    said = cli("history", "--model", "gpt").stdout
    assert ("It began at one of" in said, "First bad commit" in said) == (True, False)


def test_the_loaders_own_time_singles_the_commit_out(db):
    for day, step_ms in enumerate(NOISY_MS):
        wait_ms = 45 if day >= SLOWED else 1
        body = [("dot.1", "jit(f)/mlp/dot_general", step_ms - wait_ms)]
        trace = tpu_executions([body] * 8, gap=wait_ms).but(
            start_ns=jobs.START_NS + day * jobs.DAY_NS
        )
        jobs.store(db, trace, f"day{day}", model="m", labels={"git_commit": COMMITS[day]})
    history = db.history("m")
    assert history.rows["value_us"].to_list() == pytest.approx(NOISY_MS)
    for (shift,) in (history.shifts, db.history("m", value="idle").shifts):
        assert (shift.commit, shift.run.name) == (COMMITS[SLOWED], f"day{SLOWED}")
    assert history.shifts[0].placed_by.startswith("idle")
    assert history.rows["is_change_point"].arg_true().to_list() == [SLOWED]


@pytest.mark.parametrize(("growth", "commit"), [(1.6, COMMITS[SLOWED]), (1.03, None)])
def test_work_places_a_shift_only_if_it_explains_it(db, growth, commit):
    by_commit(db, NOISY_MS)
    set_work(db, mlp=[1e6] * SLOWED + [growth * 1e6] * 5)
    (shift,) = db.history("gpt").shifts
    assert (shift.commit, shift.placed_by) == (commit, commit and "FLOPs")


def test_work_is_followed_in_all_and_by_part(db, cli):
    add_runs(db, [{"mlp/dot": 60, "head/dot": 40}] * 6)
    set_work(db, mlp=[4e9] * 3 + [6e9] * 3, head=[1e9] * 6)
    for options, change in [
        ({"value": "flops"}, [(5e9, 7e9)]),
        ({"value": "bytes"}, [(2.5e9, 3.5e9)]),
        ({"value": "flops", "scope": "mlp"}, [(4e9, 6e9)]),
        ({"value": "bytes", "scope": "head"}, []),
    ]:
        found = db.history("gpt", **options)
        assert [(each.before, each.after) for each in found.shifts] == change
        assert found.rows["value_us"].null_count() == 6
    assert (
        "Shift at r3: 5 GFLOP to 7 GFLOP (+40.0%)"
        in cli("history", "--model", "gpt", "--value", "flops").stdout
    )
    assert "7 GFLOP" in db.history("gpt", value="flops")._repr_html_()
    assert "differ in the work of a step: 5 GFLOP in r2" in db.history("gpt").warnings[0]


def test_memory_is_followed_and_what_is_unknown_is_said(db):
    add_runs(db, [100] * 6)
    assert "do not show their peak memory" in db.history("gpt", value="memory").warnings[0]
    with warehouse.writing(db.path) as connection:
        connection.execute(
            "UPDATE _summaries SET peak_memory_bytes = if(run_id > lpad('3', 16, '0'), 8, 4)"
        )
    assert [(each.before, each.after) for each in db.history("gpt", value="memory").shifts] == [
        (4, 8)
    ]
    for options in (
        {"value": "speed"},
        {"value": "memory", "op": "dot"},
        {"value": "idle", "busy_only": True},
    ):
        with pytest.raises(OpledgerError, match=options["value"]):
            db.history("gpt", **options)


def test_a_run_at_the_start_of_a_level_is_no_outlier(db):
    add_runs(db, [100, 101, 99, 100, 100, 175, 130, 131, 129, 130, 200])
    history = db.history("gpt")
    assert [shift.run.name for shift in history.shifts] == ["r5"]
    assert not history.rows["is_outlier"].any()
    assert history.rows["level_us"][-1] is None


def test_a_creep_is_told_and_blamed_on_no_commit(db):
    by_commit(db, [100 * 1.03**n for n in range(13)])
    history = db.history("gpt")
    assert history.shifts == []
    assert "From r0 to r12, the values drift by +43%" in history.warnings[0]


def test_a_servers_programs_have_histories(db, cli):
    def call(name, shapes, time_us):
        return f"jit_{name}", shapes, [("fusion.1", f"jit({name})/mlp/dot_general", time_us)]

    for day in range(7):
        width, decode_us = (256, 30) if day >= 4 else (64, 20)
        prefills = [call("prefill", ((n, 8),), n) for n in (128, 512)]
        decodes = [call("decode", ((n, 8), (8, width)), decode_us + n) for n in (4, 16)]
        order = [0, 2, 3, 3, 1, 2, 2, 0, 3, 1, 1, 2, 3, 0, 0, 3, 2, 2, 2, 1, 3][: 14 + day]
        trace = tpu_requests(*([*prefills, *decodes][n] for n in order))
        jobs.store(
            db, trace.but(start_ns=jobs.START_NS + day * jobs.DAY_NS), f"day{day}", model="m"
        )
    history = db.history("m")
    assert history.subject == "median execution of jit_prefill f32[512,8]"
    assert {
        (each.program, each.run.name, each.before_us, each.after_us) for each in history.shifts
    } == {
        ("jit_decode f32[4,8]", "day4", 24, 34),
        ("jit_decode f32[16,8]", "day4", 36, 46),
    }
    words = "history", "--model", "m", "--program", "decode f32[4", "--format", "json"
    assert [row["value_us"] for row in json.loads(cli(*words).stdout)] == [24] * 4 + [34] * 3
    with pytest.raises(OpledgerError, match="fits 2 programs"):
        db.history("m", program="decode")


def test_a_level_that_was_left_again_is_one_of_three():
    for before, during, after in product(range(3, 13), repeat=3):
        series = levels.analyse([100] * before + [700] * during + [100] * after)
        assert [len(level.members) for level in series.levels] == [before, during, after]
