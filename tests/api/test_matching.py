"""Which ops, layers and programs of two runs are the same."""

import random
from itertools import pairwise

import pytest

from opledger import OpledgerError
from opledger.sql import warehouse
from support import jobs
from support.economy import rounds
from support.workloads import tpu_executions, tpu_requests


@pytest.fixture
def pair(db):
    """Stores two runs from {op name: µs}. An instruction is named after its op."""

    def store(*sides):
        for day, (name, ops) in enumerate(zip(("base", "new"), sides, strict=True)):
            body = [
                (_instruction(path, n), f"jit(f)/{path}", us)
                for n, (path, us) in enumerate(ops.items())
            ]
            trace = tpu_executions([body] * 4, gap=0).but(
                start_ns=jobs.START_NS + day * jobs.DAY_NS
            )
            jobs.store(db, trace, name, model="gpt")
        return db.diff("base", "new").rows.select("name", "base_us", "new_us", "matched_by").rows()

    return store


def _instruction(path, number):
    opcodes = {"psum": "all-reduce", "all_gather": "all-gather", "pallas_call": "custom-call"}
    return f"{opcodes.get(path.rpartition('/')[2], 'fusion')}.{number}"


@pytest.mark.parametrize(
    "wrapped",
    [
        "while/body/closed_call/Block_0/mlp",
        "Block_0/cond/branch_1_fun/mlp",
        "shard_map/Block_0/checkpoint/mlp/jit(helper)",
        "jit(apply)/while/body/ScanCheckpointBlock_0/mlp",
    ],
)
def test_a_layer_is_itself_however_it_is_wrapped(db, pair, wrapped):
    rows = pair({"Block_0/mlp/dot_general": 90}, {f"{wrapped}/dot_general": 90})
    assert [row[1:] for row in rows] == [(90, 90, "op")]
    scopes = db.sql("SELECT DISTINCT scope FROM scope_history")["scope"]
    for part in [{"scope": each} for each in ("Block_0", "mlp", *scopes) if not each.endswith(")")]:
        assert db.history("gpt", **part).rows["value_us"].to_list() == [90, 90]
    assert db.history("gpt", op=f"jit(f)/{wrapped}/dot_general").rows["value_us"].to_list() == [
        90,
        90,
    ]
    assert db.ops("new", by="layer", idle=False)["layer"].to_list() == ["Block_0/mlp"]


def test_a_scope_keeps_its_loop_and_a_layer_its_users_names(db, pair):
    pair({"cond/dot_general": 5}, {"while/body/mlp/dot_general": 90, "my-while/add": 1})
    assert db.sql("SELECT scope, layer FROM scope_history ORDER BY 1").rows() == [
        ("cond", "cond"),
        ("my-while", "my-while"),
        ("while/mlp", "mlp"),
    ]
    assert db.history("gpt", scope="while").rows["value_us"].to_list() == [0, 90]


def test_a_kernel_is_matched_whatever_its_block_sizes(pair):
    rows = pair(
        {"attn/flash_bq_32_bk_64/pallas_call": 50}, {"attn/flash_bq_64_bk_128/pallas_call": 70}
    )
    assert rows == [("attn/flash_bq_bk/pallas_call", 50, 70, "op")]


def test_a_replaced_op_meets_its_successor_up_the_tree_apart_from_collectives(db, pair):
    base = {"row/dense/dot_general": 90, "row/dense/psum": 10, "col/dot_general": 40}
    new = {"row/quantized/pallas_call": 60, "row/shard_map/psum": 11, "col/kernel/pallas_call": 35}
    assert pair(base, new) == [
        ("row", 90, 60, "scope"),
        ("col", 40, 35, "scope"),
        ("row/all-reduce", 10, 11, "scope"),
    ]
    rows = {row["name"]: row for row in db.diff("base", "new", by="scope").table.records()}
    assert [rows["row"][key] for key in ("subtree_base_us", "subtree_new_us", "status")] == [
        *(100, 71, "matched")
    ]
    assert rows["row/dense/all-reduce"]["base_us"] == 10


def test_a_large_new_layer_is_not_passed_off_as_a_small_old_op(pair):
    rows = pair({"gpt/head/add": 1, "gpt/mlp/mul": 9}, {"gpt/adapter/tanh": 80, "gpt/mlp/mul": 9})
    assert rows[0] == ("jit(f)/gpt/adapter/tanh", 0, 80, None)


def test_a_tree_is_printed_with_each_layer_under_its_parent(pair, cli):
    base = {f"decoder/{n}/dot_general": 10 for n in range(3)} | {"head/dot_general": 10}
    pair(base, {name: 22 if "head" in name else 15 for name in base})
    lines = cli("diff", "base", "new", "--by", "scope", "--top", 3).stdout.splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith("name"))
    assert [line[:7].rstrip() for line in lines[start + 1 : start + 4]] == [
        "decoder",
        "  0",
        "head",
    ]


def call(program, shapes, time_us):
    return f"jit_{program}", shapes, [("fusion.1", f"jit({program})/mlp/dot_general", time_us)]


def serving(requests, *, width=64, decode_us=20, prefill_us=100, lengths=(128, 512)):
    calls = [call("prefill", ((n, 8), (8, 64)), prefill_us * n / 128) for n in lengths]
    for batch in (4, 16):
        calls += [call("decode", ((batch, 8), (8, width)), decode_us + batch)] * 4
    return tpu_requests(*calls * requests)


def verdicts(diff):
    return {row["name"]: row["verdict"] for row in diff.programs_table.records()}


def test_programs_are_matched_by_name_and_shapes_and_judged_per_execution(db, cli):
    jobs.store(db, serving(8), "v1")
    jobs.store(db, serving(4, width=256, decode_us=60, lengths=(512, 128)), "v2")
    diff = db.diff("v1", "v2", by="program")
    assert (diff.verdict, diff.change_pct < 0) == ("slower", True)
    assert verdicts(diff) == {
        "jit_prefill f32[128,8]": "no change",
        "jit_prefill f32[512,8]": "no change",
        "jit_decode f32[4,8]": "slower",
        "jit_decode f32[16,8]": "slower",
    }
    figures = ("base_executions", "new_executions", "base_median_us", "new_p99_us")
    assert diff.rows.filter(name="jit_decode f32[4,8]").select(figures).row(0) == (32, 16, 24, 64)
    ops = db.diff("v1", "v2").rows
    assert (
        ops.filter(program="jit_prefill")["name"].to_list() == ["jit(prefill)/mlp/dot_general"] * 2
    )
    assert "jit_decode f32[4,8] is slower" in cli("check", "v2", "--against", "v1", status=1).stdout
    assert "jit_prefill  f32[512,8]" in cli("show", "v1").stdout


def test_another_shape_is_another_program(db):
    jobs.store(db, serving(8), "v1"), jobs.store(db, serving(4, lengths=(128, 640)), "v2")
    diff = db.diff("v1", "v2", by="program")
    statuses = dict(diff.rows.select("name", "status").rows())
    assert [statuses[f"jit_prefill f32[{n},8]"] for n in (128, 512, 640)] == [
        "matched",
        "removed",
        "added",
    ]
    assert diff.verdict == "inconclusive"


def test_a_program_beside_the_main_one_fails_the_check(db):
    for name, prefill_us in (("v1", 10), ("v2", 20)):
        calls = [call("prefill", ((9,),), prefill_us), *[call("decode", ((1,),), 50)] * 9]
        jobs.store(db, tpu_requests(*calls * 4), name)
    result = db.check("v2", against="v1")
    assert (result.basis, result.judged, result.passed) == ("repeat", "programs", False)


def test_another_mix_of_requests_is_no_change(db):
    prefill, decode = call("prefill", ((9,),), 300), call("decode", ((1,),), 20)
    jobs.store(db, tpu_requests(*[prefill] * 9, *[decode] * 4), "v1")
    jobs.store(db, tpu_requests(*[prefill] * 3, *[decode] * 200), "v2")
    assert db.runs()["step_basis"].to_list() == ["execution"] * 2
    assert db.diff("v1", "v2").verdict == db.diff("v2", "v1").verdict == "no change"


def test_a_servers_programs_are_checked_against_its_history(db):
    for day, options in enumerate([{}, {}, {}, {}, {"decode_us": 40, "width": 256}]):
        trace = serving(4 + day, **options).but(start_ns=jobs.START_NS + day * jobs.DAY_NS)
        jobs.store(db, trace, f"day{day}", model="server")
    assert [db.check(name).verdict for name in ("day3", "day4")] == ["no change", "slower"]


def test_a_program_with_a_new_slow_tail_is_slower(db):
    for name, third_us in (("v1", 20), ("v2", 200)):
        decodes = [call("decode", ((1,),), us) for us in (20, 20, third_us)]
        jobs.store(db, tpu_requests(*[call("prefill", ((9,),), 100), *decodes] * 8), name)
    diff = db.diff("v1", "v2")
    assert verdicts(diff) == {"jit_prefill": "no change", "jit_decode": "slower", "IDLE": None}
    assert "its mean execution went from 20.0 µs" in diff.reasons[0]
    assert db.diff("v2", "v1").verdict == "faster"


def test_programs_that_cannot_be_told_apart_are_taken_together(db):
    for name, times in (("v1", (10, 40, 90)), ("v2", (10, 160, 90))):
        calls = [call("predict", ((n + 1,),), us) for n, us in enumerate(times)]
        jobs.store(db, tpu_requests(*calls * (4 + len(db.runs()))), name)
    with warehouse.writing(db.path) as connection:
        connection.execute(
            "UPDATE _programs SET input_shapes = NULL, own_shapes = NULL WHERE median_ps < 1e8"
        )
    diff = db.diff("v1", "v2", by="program")
    together = diff.rows.filter(program="jit_predict")
    assert together.select("matched_by", "status", "new_median_us").rows() == [
        ("name", "matched", None)
    ]


def test_more_calls_for_each_update_are_slower_or_else_not_judged(db):
    for calls in (2, 8, 32):
        step = [*[call("grad", ((9,),), 500)] * calls, call("update", ((1,),), 4)]
        jobs.store(db, tpu_requests(*step * 10), f"calls-{calls}")
    assert db.diff("calls-2", "calls-8").verdict == "slower"
    # So rare an update is taken for an aside, and each call for a step.
    diff = db.diff("calls-8", "calls-32")
    assert diff.verdict == "inconclusive"
    assert "steps hold different programs" in diff.warnings[0]


def test_a_regression_that_changes_the_loop_still_has_a_history(db):
    for day, update_us in enumerate((10, 10, 10, 300)):
        step = [*[call("grad", ((9,),), 50)] * 8, call("update", ((1,),), update_us)]
        trace = tpu_requests(*step * 5).but(start_ns=jobs.START_NS + day * jobs.DAY_NS)
        jobs.store(db, trace, f"day{day}", model="m")
    assert (db.check("day3").basis, db.check("day3").verdict) == ("repeat", "slower")


def test_ops_are_given_per_step_and_per_program(db, cli):
    jobs.store(db, jobs.gpu_job(), "train"), jobs.store(db, serving(2), "serve")
    ops = db.ops("train", per_step=True)
    assert ops["self_time_us"].sum() == pytest.approx(200)
    assert "vendor_kernel" not in ops["op_name"]
    assert ops.filter(op_name=jobs.MATMUL).select("occurrences", "device_self_pct").row(0) == (
        1,
        20,
    )
    for by in ("type", "scope", "layer", "category", "source", "hlo"):
        assert db.ops("train", by=by, per_step=True)["wall_time_us"].sum() == pytest.approx(100)
    assert db.ops("serve", program="decode").select("wall_time_us", "device_self_pct").rows() == [
        (480, 100)
    ]
    done = cli("ops", "serve", "--per-step", "--program", "jit_decode")
    assert ("per execution" in done.stderr, "30.0 µs" in done.stdout) == (True, True)
    assert (
        db.ops("serve", program="jit_decode f32[4,8]", per_step=True)["wall_time_us"].item() == 24
    )
    with pytest.raises(OpledgerError, match="Add --program"):
        db.ops("serve", per_step=True)
    with pytest.raises(OpledgerError, match="These did: jit_prefill, jit_decode"):
        db.ops("serve", program="x'y")


def random_job(rng):
    layers = [
        "",
        "a/",
        "a/b/",
        "a/while/body/b/",
        "a/c/jit(relu)/",
        "d/",
        "d/k_1_2/",
        "shard_map/d/",
    ]
    kinds = ["dot_general", "add", "tanh", "psum", "all_gather", "pallas_call"]
    paths = {rng.choice(layers) + rng.choice(kinds) for _ in range(14)}
    body = [
        (_instruction(p, n), f"jit(f)/{p}", rng.randint(1, 90)) for n, p in enumerate(sorted(paths))
    ]
    # A collective that XLA added bears the name of the op that it serves.
    body.append(("all-reduce.99", "jit(f)/a/dot_general", rng.randint(1, 90)))
    scale = rng.choice([1, 1, 1.04, 1.3])
    total = sum(us for *_, us in body)
    body = [(name, path, round(600 * scale * us / total, 3)) for name, path, us in body]
    options = {"annotated": rng.random() < 0.6, "gap": rng.choice([10, 10, 30, 700])}
    return tpu_executions([body] * rng.randint(3, 7), **options)


@pytest.mark.parametrize("seed", range(rounds(1, 4)))
@pytest.mark.slow
def test_what_holds_of_any_two_runs(db, seed):
    rng = random.Random(seed)
    runs = [
        jobs.store(db, random_job(rng), f"job{n}", model="m") for n in range(rounds(3, 4) + seed)
    ]
    mirrored = {"slower": "faster", "faster": "slower", "added": "removed", "removed": "added"}

    def rows(diff, *columns):
        return sorted(
            (row[0], *(round(us, 6) for us in row[1:]))
            for row in diff.rows.select("name", *columns).rows()
        )

    def communication(diff):
        own = diff.rows.filter(diff.rows["name"].str.contains("all-|psum|all_gather"))
        return own["base_us"].sum(), own["new_us"].sum()

    for base, run in pairwise(runs):
        busy_only = rng.random() < 0.3
        by_category = db.diff(base, run, by="category", busy_only=busy_only)
        for by in ("op", "scope", "type", "category", "program"):
            diff, back = (
                db.diff(*both, by=by, busy_only=busy_only) for both in ((base, run), (run, base))
            )
            assert diff.rows["base_us"].sum() == pytest.approx(diff.base_us)
            assert diff.rows["new_us"].sum() == pytest.approx(diff.new_us)
            assert rows(diff, "base_us", "new_us") == rows(back, "new_us", "base_us")
            assert sorted(mirrored.get(s, s) for s in diff.rows["status"]) == sorted(
                back.rows["status"]
            )
            assert back.verdict == mirrored.get(diff.verdict, diff.verdict)
            if by != "program":
                assert communication(diff) == pytest.approx(communication(by_category))
        check = db.check(run, against=base, busy_only=busy_only)
        assert (check.verdict, check.noise_pct) == (diff.verdict, diff.uncertainty_pct)
        assert check.passed == (diff.verdict != "slower")
