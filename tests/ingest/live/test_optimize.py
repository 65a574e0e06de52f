import json
import subprocess
import sys
from collections import namedtuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import opledger
from opledger import OpledgerError
from opledger.api.measure.optimize import report_of
from opledger.ingest.live import measured
from opledger.ingest.live.optimize import changes, timing
from opledger.ingest.live.optimize.output_check import Outputs
from opledger.ingest.readers.reports.optimization_reports import add_report
from opledger.sql.store.runs import Description

pytestmark = pytest.mark.slow

FIELDS = [
    *("software_context", "hardware_context", "user_config", "diagnosis", "optimizations"),
    *("overall", "model_info", "compatibility_list", "model_sdk"),
]
State = namedtuple("State", "weights key")


def chain(x):
    for _ in range(25):
        x = jnp.sin(x) + 0.5
    return x


def by_name(report):
    return {row["name"]: row for row in report.optimizations}


@pytest.fixture
def every_race_is_won(monkeypatch):
    """Takes speed out of the verdict, so that every change that is allowed is kept."""
    monkeypatch.setattr(timing, "is_faster", lambda *times: True)
    monkeypatch.setattr(timing, "_MOST_ROUNDS", 2)


def test_jit_is_effective_and_identical_or_wrong_changes_are_not(db):
    x = jnp.linspace(0, 1, 16)
    own = {"same": lambda f: f, "wrong": lambda f: lambda x: x, "broken": lambda f: 1 / 0}
    best, report = opledger.optimize(chain, x, changes=own, db=db, model="m", labels={"a": 1})

    rows = by_name(report)
    assert rows["jit"]["status"] == "effective"
    assert rows["same"]["status"] == "ineffective" and rows["same"]["speedup"] > 0
    assert rows["wrong"]["status"] == "ineffective" and rows["wrong"]["speedup"] is None
    assert "changes the result" in rows["wrong"]["reason"]
    assert "ZeroDivisionError" in rows["broken"]["reason"]
    np.testing.assert_allclose(best(x), chain(x), rtol=1e-3)

    exported = json.loads(report.to_json())
    assert list(exported) == FIELDS and exported == report.to_dict()
    assert exported["diagnosis"]["test_data_info"] == "args[0] shape: (16,) data type: float32"
    assert db.sql("SELECT name FROM optimizations ORDER BY position")["name"].to_list() == [*rows]
    ((before, after, speedup, step_us),) = db.sql(
        "SELECT baseline_ms, optimized_ms, speedup, step_time_us "
        "FROM optimization_totals JOIN runs USING (run_id) WHERE model = 'm'"
    ).rows()
    assert report.speedup == speedup == pytest.approx(before / after)
    assert step_us == pytest.approx(1000 * after)


@pytest.mark.parametrize("donate", [False, True])
@pytest.mark.parametrize("f_donates", [False, True])
def test_donation_needs_leave(db, every_race_is_won, donate, f_donates):
    f = jax.jit(lambda x: x + 1, donate_argnums=[0] if f_donates else [])
    x = jnp.arange(8)
    best, report = opledger.optimize(f, x, donate=donate, db=db)
    assert x.copy().tolist() == list(range(8))
    assert (by_name(report)["buffer donation"]["status"] == "effective") == donate
    assert best(x).tolist() == list(range(1, 9))
    assert x.is_deleted() == donate


def test_an_untraceable_function_that_donates_and_overwrites(db, every_race_is_won):
    step = jax.jit(lambda x: x * 2, donate_argnums=0)

    def f(x, scratch):
        scratch += 1
        return step(x) if x[0] > 0 else x

    x, scratch = jnp.ones(4), np.zeros(2)
    best, report = opledger.optimize(f, x, scratch, changes={"same": lambda f: f}, db=db)
    assert not scratch.any()
    assert best(x, scratch).tolist() == [2] * 4 and not x.is_deleted()
    assert "TracerBoolConversionError" in report.to_dict()["diagnosis"]["message"]
    assert by_name(report)["same"]["reason"] == "Faster, but donation was not allowed."
    assert {"untraceable", "donates"} <= set(db.sql("FROM run_warnings")["code"])


def test_any_pytree_and_bfloat16_keeps_dtypes(db, every_race_is_won):
    def f(state, options):
        y = getattr(jnp, options["op"])(state.weights @ state.weights) * options["scale"]
        return State(y, jax.random.split(state.key)[0]), y[: options["rows"]].astype("float16"), 3

    state = State(jnp.full((4, 4), 0.3), jax.random.key(0))
    options = {"op": "tanh", "rows": 2, "scale": 0.5, "unused": None}
    best, report = opledger.optimize(f, state, options, rtol=0.05, device="cpu", donate=True, db=db)
    rows = by_name(report)
    assert {rows[name]["status"] for name in ("jit", "bfloat16", "buffer donation")} == {
        "effective"
    }
    exact = f(state, options)[0].weights
    new, head, _ = best(state, options | {"rows": 3})
    assert (new.weights.dtype, head.dtype, head.shape) == ("float32", "float16", (3, 4))
    assert 0 < abs(new.weights - exact).max() < 0.01


def test_an_array_passed_twice_is_not_donated():
    x = jnp.ones(3)
    donation = changes.list_changes({}, "cpu", (x, x), [np.ones(3, "float32")])[-1]
    with pytest.raises(changes.NotApplicable):
        donation.apply(changes.Recipe(jnp.add))


def test_a_spent_budget_is_reported(db):
    _, report = opledger.optimize(jnp.sin, jnp.ones(2), budget_s=0, db=db)
    first, *rest = report.optimizations
    assert first["speedup"] > 0
    assert {row["reason"] for row in rest} == {"Not tried: the time budget ran out."}


def wins_among(trials, speedup, rounds, spread, stalls):
    """Rounds share a drifting load, and any call may stall for many times its length."""
    rng = np.random.default_rng(0)
    shape = (trials, 3, rounds)
    times = rng.lognormal(0, spread, shape) * rng.lognormal(0, 0.3, (trials, 1, rounds))
    times[:, 2] /= speedup
    times += (rng.random(shape) < stalls) * rng.exponential(5, shape)
    return sum(timing.is_faster(*each) for each in times.tolist())


@pytest.mark.parametrize("rounds", [10, 20, 40])
@pytest.mark.parametrize(("spread", "stalls"), [(0.01, 0), (0.1, 0.1), (0.5, 0.3)])
def test_noise_rarely_wins_a_race(rounds, spread, stalls):
    assert wins_among(2000, 1, rounds, spread, stalls) <= 2


def test_real_gains_win_and_slight_ones_do_not():
    assert wins_among(200, 1.15, 10, 0.01, 0) == 200
    assert wins_among(200, 2, 40, 0.1, 0.1) >= 195
    assert wins_among(200, 1.03, 40, 0.001, 0) == 0


@pytest.mark.parametrize(
    ("expected", "got", "words"),
    [
        (np.array([1, np.nan, np.inf]), np.array([1.0001, np.nan, np.inf]), None),
        (0.1, np.float32(0.1), None),
        ({"a": np.ones(2)}, {"a": np.array([1, 1.5])}, "output['a'] is off by up to 0.5"),
        (np.ones(1), np.array([np.nan]), "off by up to nan"),
        (np.array([1j]), np.array([2j]), "off by up to 1"),
        (np.array([10**6]), np.array([10**6 + 1]), "differs in 1 of 1"),
        (np.ones(2, "float32"), np.ones(2, "float16"), "is float16[2], not float32[2]"),
        (np.ones(2), np.ones(1), "is float64[1], not float64[2]"),
        ((1,), [1], "another structure"),
        ("a", "b", "differs"),
    ],
)
def test_output_check(expected, got, words):
    found = Outputs.of(expected).difference(Outputs.of(got), 1e-3, 0)
    assert found is None if words is None else words in found


@pytest.mark.parametrize(
    ("f", "settings", "words"),
    [
        (3, {}, "needs a function"),
        (lambda x: x.nope, {}, "failed on its arguments: AttributeError"),
        (abs, {"device": "cpu:99"}, "no device 'cpu:99'"),
        (abs, {"rtol": float("nan")}, "rtol must be"),
        (abs, {"changes": {"mine": 1}}, "'mine' must take a function"),
        (abs, {"changes": {"jit": jax.jit}}, "built-in change is named 'jit'"),
    ],
)
def test_bad_input_names_the_cause(db, f, settings, words):
    with pytest.raises(OpledgerError, match=words):
        opledger.optimize(f, jnp.ones(2), db=db, **settings)


def test_a_foreign_report_is_read_leniently_and_rebuilt_without_jax(db):
    step = {"name": "Fuse", "status": "effective", "speedup": "1.42", "pre_run": "9.35 ms"}
    given = {
        "user_config": "12",
        "hardware_context": {"device_type": "gpu", "microarchitecture": "A10, 模型"},
        "optimizations": [step | {"post_run": "na"}],
        "overall": {"baseline": "0.5 s", "optimized": "250us", "speedup": "1e999"},
    }
    run = measured.store_measured(
        db.path, "optimize", Description(), lambda stage: add_report(stage, given), subject="f"
    )
    assert db.sql("SELECT speedup, pre_run_ms, post_run_ms FROM optimizations").rows() == [
        (1.42, 9.35, None)
    ]
    rebuilt = report_of(db, run)
    overall = {"baseline": "500.00 ms", "optimized": "0.250 ms", "speedup": "na"}
    assert {key: rebuilt[key] for key in given} == given | {"overall": overall}
    code = "import sys, opledger.api.measure.optimize; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_command(cli, tmp_path):
    (tmp_path / "m.py").write_text(
        "import jax.numpy as jnp\ndef build():\n print('hi')\n return jnp.sin, (jnp.ones(4),)"
    )
    command = ("optimize", "m.py:build", "--budget-s", 0)
    printed = json.loads(cli(*command, "--format", "json", "--report", "r.json").stdout)
    assert list(printed) == FIELDS and printed == json.loads((tmp_path / "r.json").read_text())
    assert "Overall: " in cli(*command).stdout
    assert "no function 'biuld'" in cli("optimize", "m.py:biuld", status=2).stderr
    assert "no folder" in cli(*command, "--report", "nope/r.json", status=2).stderr


@pytest.mark.parametrize(
    ("f", "lazy"),
    [(lambda w: jnp.tanh(w) * 1e-7, jnp.zeros_like), (lambda w: w - 1e-6 * jnp.tanh(w), jnp.copy)],
)
def test_a_change_cannot_hide_its_work_inside_the_tolerance(db, every_race_is_won, f, lazy):
    changes = {"lazy": lambda _: lazy, "same": lambda f: f}
    _, report = opledger.optimize(f, jnp.full(4, 0.5), changes=changes, db=db)
    assert "It changes the result" in by_name(report)["lazy"]["reason"]
    assert "weak_check" in db.sql("FROM run_warnings")["code"]


def test_rounding_that_jit_simplifies_away_is_no_lost_work(db, every_race_is_won):
    _, report = opledger.optimize(lambda x: jnp.log(jnp.exp(x)), jnp.linspace(0.1, 1, 64), db=db)
    assert by_name(report)["jit"]["status"] == "effective"


@pytest.mark.parametrize("extra", [(), ("a constant",)])
def test_a_function_keeps_its_own_compiler_options(db, every_race_is_won, extra):
    exact = jax.jit(jnp.sin, compiler_options={"xla_cpu_enable_fast_math": False})
    _, report = opledger.optimize(lambda x, *_: exact(x), jnp.ones(8), *extra, db=db)

    assert "compiler_options" in by_name(report)["jit"]["reason"]
    assert {row["status"] for row in report.optimizations} == {"ineffective"}
