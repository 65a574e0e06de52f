"""The regression gate."""

import json

import pytest

from opledger import OpledgerError
from opledger.sql import warehouse
from support import jobs
from support.histories import add_runs
from support.workloads import tpu_executions
from support.xspace import event, host

STEADY = [100, 101, 99, 100.5, 99.5, 100]


def test_an_unmeasured_cpus_drift_gets_no_verdict_from_check_or_diff(db):
    add_runs(db, [100, 101, 120, 150], platform="cpu", device_kind="cpu")
    for run, verdict in (("r1", "no change"), ("r2", "inconclusive"), ("r3", "slower")):
        checked, diff = db.check(run, against="r0"), db.diff("r0", run)
        assert (checked.verdict, diff.verdict) == (verdict, verdict)
        assert checked.passed == (verdict == "no change")
        for reasons in (checked.reasons, diff.reasons):
            assert ("would settle it" in "".join(reasons)) == (verdict == "inconclusive")
    add_runs(db, [*STEADY, 120], platform="cpu", device_kind="cpu", model="measured")
    assert db.check("latest", against="latest~1").verdict == "slower"
    assert db.diff("latest~1", "latest").verdict == "slower"


def test_the_baseline_is_the_earlier_comparable_runs_since_the_last_shift(db):
    add_runs(db, [200] * 5 + [100, 101, 99, 400, 100, 100])
    add_runs(db, [50] * 3, device_kind="H100")
    add_runs(db, [110, 100, 80])
    result = db.check("r14")
    assert [run.name for run in result.baseline_runs] == ["r5", "r6", "r7", "r9", "r10"]
    assert (result.passed, result.verdict, result.baseline_us) == (False, "slower", 100)
    assert [db.check(name).verdict for name in ("r15", "r16")] == ["no change", "faster"]


def test_labels_choose_the_baseline_and_not_the_run(db):
    add_runs(db, STEADY, labels={"branch": "main"})
    add_runs(db, [120] * 5, labels={"branch": "slow"})
    assert db.check().passed
    assert not db.check(labels={"branch": "main"}).passed


def test_a_named_baseline_uses_the_noise_between_runs_when_there_is_some(db):
    add_runs(db, [100, 104], model="new")
    assumed = db.check("r1", against="r0")
    assert assumed.passed
    assert "is assumed" in assumed.warnings[0]
    add_runs(db, [*STEADY, *STEADY, 100, 104])
    assert db.check("latest", against="latest~1").verdict == "slower"
    assert db.check("latest", against="latest~1").noise_pct == pytest.approx(2.4, abs=0.3)


def test_very_noisy_runs_are_inconclusive(db):
    add_runs(db, [100, 150, 80, 130, 70, 140, 120])
    result = db.check()
    assert (result.passed, result.verdict) == (True, "inconclusive")


def test_a_check_that_noise_blinds_says_so_first_and_names_the_variants(db, cli):
    for time, batch in zip([10, 400, 35, 900, 12, 380, 40], [1, 32, 4, 64, 1, 32, 4], strict=True):
        add_runs(db, [time], labels={"batch": str(batch)})
    said = cli("check").stdout
    assert said.startswith("Inconclusive: r6\n")
    assert "differ in label.batch (1, 32, 4, 64)" in said


@pytest.mark.parametrize("percent", [0, 4, 6, 7, -4, -7])
def test_check_and_diff_have_one_noise(db, percent):
    add_runs(db, [100, 100 + percent])
    checked, diff = db.check("r1", against="r0"), db.diff("r0", "r1")
    assert (checked.verdict, checked.noise_pct) == (diff.verdict, diff.uncertainty_pct)
    assert (diff.verdict == "no change") == (abs(percent) < 7)


def test_on_a_cpu_what_all_ops_share_is_put_down_to_the_machine(db):
    base = {f"layer{n}/dot": 20 for n in range(5)}
    alike, one = dict.fromkeys(base, 30), base | {"layer0/dot": 70}
    add_runs(db, [base, alike, one, dict.fromkeys(base, 40)], platform="cpu", model=None)
    verdicts = [db.diff("r0", run).verdict for run in ("r1", "r2", "r3")]
    assert verdicts == ["inconclusive", "slower", "slower"]
    assert db.diff("r1", "r0").verdict == "inconclusive"


def test_a_budget_needs_no_history(db, cli):
    add_runs(db, [2000])
    assert db.check(budget_ms=2).verdict == "within budget"
    result = json.loads(cli("check", "--budget-ms", 1.5, "--format", "json", status=1).stdout)
    assert (result["passed"], result["verdict"]) == (False, "over budget")


def test_nothing_to_judge_is_an_error_and_not_a_verdict(db, cli, capture):
    add_runs(db, [100, 100])
    add_runs(db, [100], model=None)
    add_runs(db, [100], basis="capture")
    db.ingest(capture(host(event("wait", 0, 1))), name="empty")
    for arguments, message in [
        ({"run": "r2"}, "no model"),
        ({"run": "r3", "budget_ms": 1}, "no step time"),
        ({"run": "empty"}, "no ops"),
        ({"run": "r1", "against": "empty"}, "no .*ops"),
        ({"run": "r1", "against": "r1"}, "its own baseline"),
        ({"run": "r1", "budget_ms": float("nan")}, "positive number"),
        ({"run": "nope"}, "no run 'nope'"),
    ]:
        with pytest.raises(OpledgerError, match=message):
            db.check(**arguments)
    done = cli("check", "r1", status=2)
    assert "too short to judge" in done.stderr
    assert done.stdout == ""


def test_markdown_is_a_whole_pull_request_comment(db, cli):
    add_runs(db, [{"mlp/dot": time - 40, "attention/dot": 40} for time in STEADY])
    add_runs(db, [{"mlp/dot": 60, "attention/dot": 60}])
    comment = cli("check", "--format", "markdown", status=1).stdout
    assert comment.startswith("### Failed: r6 (slower)\n\n+20.0% against the mean of 6 earlier")
    assert "attention/dot | 40.0 µs | 60.0 µs | +20.0 µs |" in comment
    assert "mlp/dot" not in comment
    assert cli("check", "r5").stdout.startswith("Passed: r5 (no change)")


@pytest.mark.parametrize(
    "history",
    [
        [100, 300, 100],
        [100, 101, 300, 99],
        [101, 100, 300, 99, 100],
        [100, 300, 100, 100, 301, 99, 101],
    ],
)
def test_an_outlier_does_not_blind_a_short_history(db, history):
    add_runs(db, [*history, 150])
    result = db.check()
    assert (result.verdict, result.baseline_us) == ("slower", 100)


def test_a_models_variants_are_not_taken_for_noise(db):
    add_runs(db, [10, 400, 35, 900, 70, 200, 20, 100, 150])
    assert db.check("latest", against="latest~1").verdict == "slower"
    assert db.diff("latest~1", "latest").verdict == "slower"


def test_a_slowdown_that_noise_may_explain_does_not_pass_and_says_what_would_settle_it(db, cli):
    add_runs(db, [100, 125], platform="cpu")
    said = cli("check", "r1", "--against", "r0", status=2).stdout
    assert said.startswith("Inconclusive: r1 (not judged)\n+25.0% against r0, within the noise")
    assert "About 2 runs of each commit would settle it" in said
    assert "mlp/dot" in said


@pytest.mark.parametrize(("cycles", "status"), [(1, 2), (3, 1)])
def test_a_slower_update_under_gradient_accumulation_fails(db, cli, cycles, status):
    """One cycle cannot be told from steps that scatter."""
    grad = ("dot.1", "jit(f)/mlp/dot_general", 90)
    for name, update_us in (("base", 400), ("slow", 824)):
        bodies = [[grad]] * 3 + [[grad, ("add.2", "jit(f)/update/add", update_us)]]
        jobs.store(db, tpu_executions(bodies * cycles, annotated=True), name)
    assert "+53.0% against base" in cli("check", "slow", "--against", "base", status=status).stdout


def shaped(db, shapes_and_times):
    for shapes, time in shapes_and_times:
        add_runs(db, [time])
        with warehouse.writing(db.path) as connection:
            connection.execute(
                "UPDATE _summaries SET input_shapes = ? WHERE input_shapes IS NULL", [shapes]
            )


def test_variants_that_take_turns_are_kept_apart(db):
    shaped(db, [("f32[8]", 100), ("f32[64]", 700)] * 3 + [("f32[8]", 130)])
    assert (db.check().verdict, db.check().baseline_us) == ("slower", 100)
    assert "differ in input shapes: f32[64] in r5, f32[8] in r6" in db.history("gpt").warnings[0]


def test_going_back_to_older_shapes_is_held_against_the_newer_ones_with_a_word(db):
    shaped(db, [("f32[64]", 700)] * 3 + [("f32[8]", 100)] * 3 + [("f32[64]", 700)])
    assert (db.check().verdict, db.check().baseline_us) == ("slower", 100)
    assert "differ in input shapes: f32[8] in r5, f32[64] in r6" in db.check().warnings[0]


def test_a_change_that_was_reverted_fails_when_it_comes_back(db):
    shaped(db, [*[("f32[8]", 100)] * 3, *[("f32[64]", 700)] * 3, *[("f32[8]", 100)] * 3])
    shaped(db, [("f32[64]", 700)])
    assert (db.check().verdict, db.check().baseline_us) == ("slower", 100)


def test_runs_that_pythons_tracer_slowed_are_no_baseline_and_no_shift(db):
    add_runs(db, [*STEADY, 300, 300, 300, 150])
    with warehouse.writing(db.path) as connection:
        connection.execute(
            "INSERT INTO _properties SELECT run_id, 'with_stack', 'true' FROM _runs "
            "WHERE name IN ('r6', 'r7', 'r8')"
        )
    assert (db.check().verdict, db.check().baseline_us) == ("slower", 100)
    assert db.history("gpt").shifts == []
