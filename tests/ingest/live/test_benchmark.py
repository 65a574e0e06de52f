"""Performance reports."""

import json
import statistics

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

import opledger
from opledger import OpledgerError
from opledger.ingest.live.bench import benchmarking

QUICK = {"budget_s": 0.05}


def layer(weights, x):
    return jnp.tanh(x @ weights["w"])


def inputs():
    return {"w": jnp.ones((128, 128))}, np.ones((128, 128), np.float32)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("reports") / "ledger.duckdb")
    return db, [opledger.benchmark(layer, *inputs(), db=db, model="m", **QUICK) for _ in range(2)]


def test_the_profilers_overhead_is_no_part_of_a_prediction(stored):
    db, (report, _) = stored
    parts = db.sql("FROM step_parts WHERE run_id = ?", [report.run.run_id])
    assert 0 < parts["time_us"].sum() <= 1.001e3 * report.time_ms("predict")


def test_every_sample_is_kept_and_each_statistic_is_offered(stored):
    db, (report, _) = stored
    assert report.timings["phase"].to_list() == ["compile", "load_uncached", "load", "predict"]
    query = "FROM timing_samples WHERE run_id = ? AND phase = 'predict' ORDER BY sample"
    times = db.sql(query, [report.run.run_id])["time_ms"].to_list()
    expected = {
        "average": statistics.mean(times),
        "first": times[0],
        "minimum": min(times),
        "maximum": max(times),
        "stddev": statistics.stdev(times),
    }
    assert {key: report.time_ms("predict", key) for key in expected} == pytest.approx(expected)
    assert report.time_ms() == pytest.approx(statistics.median(times))
    assert report.warnings == []
    assert any("dot_general" in name for name in db.ops(report.run, side="device")["op_name"])


def test_reports_work_in_compare_history_and_check(stored, cli):
    db, reports = stored
    medians = pytest.approx([1000 * report.time_ms() for report in reports], rel=1e-3)
    names = [report.run.name for report in reports]

    def run(*words, status=0):
        return cli("--db", db.path, *words, status=status).stdout

    history = json.loads(run("history", "--model", "m", "--format", "json"))
    assert [row["step_time_us"] for row in history] == medians
    compared = run("compare", *names)
    assert all(text in compared for text in [*names, "\n  matmul "])
    diff = db.diff(*names)
    assert [diff.base_us, diff.new_us] == medians
    run("check", names[0], "--budget-ms", 2 * reports[0].time_ms())
    run("check", names[0], "--budget-ms", reports[0].time_ms() / 2, status=1)


def test_loads_are_cache_hits_and_the_users_cache_is_left_alone(db, tmp_path):
    arguments, events = inputs(), []
    theirs = {
        "jax_compilation_cache_dir": str(tmp_path / "cache"),
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    original = {key: jax.config.values[key] for key in theirs}

    def listen(event, **_):
        events.append(event)

    def configure(settings):
        for key, value in settings.items():
            jax.config.update(key, value)
        compilation_cache.reset_cache()

    configure(theirs)
    jax.monitoring.register_event_listener(listen)
    try:
        before = dict(jax.config.values)
        report = opledger.benchmark(jax.jit(layer), *arguments, db=db, trace=False, **QUICK)
        with pytest.raises(OpledgerError):
            opledger.benchmark(lambda x: float(x), arguments[1], db=db)
        assert dict(jax.config.values) == before
        assert not list(tmp_path.glob("cache/*"))
        jax.jit(lambda x: x * 17)(arguments[1])
        assert list(tmp_path.glob("cache/*"))
    finally:
        configure(original)
    loads = dict(report.timings["phase", "samples"].rows())["load"]
    assert events.count("/jax/compilation_cache/cache_hits") == loads
    assert db.runs()["step_time_us"].item() == pytest.approx(1000 * report.time_ms(), rel=1e-3)


def test_without_a_cache_hit_there_is_no_load_time(db, monkeypatch):
    # Newer JAX caches even this program.
    monkeypatch.setitem(benchmarking._CACHE_EVERYTHING, "jax_enable_compilation_cache", False)

    def on_host(x):
        return jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    report = opledger.benchmark(on_host, jnp.ones(4), db=db, **QUICK)
    assert "host callbacks" in " ".join(report.warnings)
    with pytest.raises(OpledgerError, match="no phase 'load'"):
        report.time_ms("load")


def test_static_and_donated_arguments_survive(db):
    x = jnp.ones(4)
    f = jax.jit(
        lambda x, n, how: getattr(jnp, how)(x) * len(range(n)),
        static_argnums=(1, 2),
        donate_argnums=0,
    )
    assert opledger.benchmark(f, x, 3, "sin", device="cpu", db=db, **QUICK).time_ms() > 0
    assert not x.is_deleted()


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (lambda x: 1 if x.sum() else 0, {}, "cannot be traced.*TracerBoolConversionError"),
        (jnp.sin, {"device": "cpu:99"}, "no device 'cpu:99'"),
        (jnp.sin, {"compiler_options": {"xla_nonsense": 1}}, "does not compile.*xla_nonsense"),
        (jnp.sin, {"budget_s": float("nan")}, "positive number of seconds"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(db, function, settings, message):
    with pytest.raises(OpledgerError, match=message):
        opledger.benchmark(function, jnp.ones(3), db=db, **settings)
    assert not db.path.exists()


def test_the_command(cli, db, tmp_path):
    (tmp_path / "model.py").write_text(
        "import jax.numpy as jnp\n"
        "def build():\n    print('noise')\n    return jnp.sin, (jnp.ones(9),)\n"
    )
    flags = ["--budget-s", 0.05, "--compiler-option", "xla_cpu_enable_fast_math=true"]
    rows = json.loads(cli("bench", "model.py:build", *flags, "--format", "json").stdout)
    assert [row["phase"] for row in rows] == ["compile", "load_uncached", "load", "predict"]
    facts = dict(db.sql("SELECT key, value FROM run_properties").rows())
    assert facts["compiler_options"] == "xla_cpu_enable_fast_math=True"
    assert "is not a TARGET" in cli("bench", "model.py", status=2).stderr


def test_a_jitted_functions_static_floats_and_donation_are_followed(db, monkeypatch):
    update = jax.jit(lambda x, rate: x * (2 if rate > 0 else 3), static_argnums=1, donate_argnums=0)
    donated, call = [], benchmarking._Session._call

    def watched(session, compiled, inputs):
        elapsed = call(session, compiled, inputs)
        donated.append(inputs[0].is_deleted())
        return elapsed

    monkeypatch.setattr(benchmarking._Session, "_call", watched)
    x = jnp.ones(8)
    assert opledger.benchmark(update, x, 0.1, db=db, **QUICK).time_ms() > 0
    assert set(donated) == {True}
    assert db.ops(side="device", idle=False)["op_type"].to_list() == ["mul"]
    assert x.tolist() == [1] * 8


def with_own_derivative(f):
    wrapped = jax.custom_jvp(f)
    wrapped.defjvps(lambda tangent, *_: tangent)
    return wrapped


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda x: f(x) + 1, with_own_derivative])
def test_a_function_with_its_own_compiler_options_is_told_where_they_go(db, wrap):
    f = wrap(jax.jit(jnp.sin, compiler_options={"xla_cpu_enable_fast_math": False}))
    with pytest.raises(OpledgerError, match="Pass the plain function"):
        opledger.benchmark(f, jnp.ones(8), db=db, **QUICK)
