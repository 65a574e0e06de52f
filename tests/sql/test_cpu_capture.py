"""Op statistics of programs that JAX runs here and now, on the CPU.

Each program runs in a fresh process: JAX fixes its device count on first use.
"""

import math
import multiprocessing
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import pytest

import opledger
from support import xspace
from support.xspace import cpu, host, op

STEPS = 4
SCAN_LENGTH = 5
DEVICES = 4
COMPLETION = "ThunkExecutor::Execute (wait for completion)"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result(timeout=300)


def import_jax(devices=1):
    import jax

    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", devices)
    return jax


def compiled_model(jax):
    """A chain of matmuls in which the one under `big` has just over 90% of the FLOPs."""
    jnp = jax.numpy
    rows, width, wide, narrow = 1024, 1024, 2048, 64
    shapes = [(rows, width), (width, wide), (wide, narrow), (SCAN_LENGTH, narrow, narrow)]
    assert width * wide > 0.9 * (width * wide + wide * narrow + SCAN_LENGTH * narrow * narrow)

    @jax.jit
    def model(x, up, down, layers):
        with jax.named_scope("big"):
            x = x @ up
        with jax.named_scope("small"):
            x = jnp.tanh(x) @ down
        with jax.named_scope("loop"):
            return jax.lax.scan(lambda x, layer: (jnp.tanh(x @ layer), None), x, layers)[0]

    inputs = [jnp.full(shape, 0.01) for shape in shapes]
    jax.block_until_ready(model(*inputs))
    return lambda: model(*inputs)


def run_steps(jax, step):
    for number in range(STEPS):
        with jax.profiler.TraceAnnotation("load_batch"):
            time.sleep(0.002)
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            step().block_until_ready()


def trace_model(logs):
    jax = import_jax()
    step = compiled_model(jax)
    with jax.profiler.trace(logs):
        run_steps(jax, step)


def trace_sharded_model(logs):
    jax = import_jax(DEVICES)
    mesh = jax.make_mesh((DEVICES,), ("batch",))
    by_batch, whole = jax.sharding.PartitionSpec("batch"), jax.sharding.PartitionSpec()

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=by_batch, out_specs=whole)
    def model(x):
        with jax.named_scope("gram"):
            return jax.lax.psum(x.T @ x, "batch")

    sharding = jax.sharding.NamedSharding(mesh, by_batch)
    x = jax.device_put(jax.numpy.ones((DEVICES * 512, 512)), sharding)
    jax.block_until_ready(model(x))
    with jax.profiler.trace(logs):
        run_steps(jax, lambda: model(x))


def captured(folder, program):
    in_new_process(program, folder / "logs")
    db = opledger.connect(folder / "ledger.duckdb")
    db.ingest(folder / "logs")
    (file,) = folder.rglob("*.xplane.pb")
    return SimpleNamespace(sql=db.sql, thunks=read_thunks(file))


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    return captured(tmp_path_factory.mktemp("single"), trace_model)


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    return captured(tmp_path_factory.mktemp("sharded"), trace_sharded_model)


def read_thunks(file):
    """Each thunk's start, the end of its own event and its true end, straight from the file."""
    (plane,) = (plane for plane in xspace.read(file).planes if plane.name == xspace.HOST_PLANE)
    stat_names = {entry.key: entry.value.name for entry in plane.stat_metadata}
    names = {entry.key: entry.value.name for entry in plane.event_metadata}
    thunks, markers, completions = [], {}, {}
    for line in plane.lines:
        for event in line.events:
            name = names[event.metadata_id]
            stats = {
                stat_names[stat.metadata_id]: getattr(stat, stat.WhichOneof("data"))
                for stat in event.stats
                if stat.WhichOneof("data")
            }
            start = line.timestamp_ns * 1000 + event.offset_ps
            end = start + event.duration_ps
            if "hlo_op" in stats:
                thunks.append(SimpleNamespace(name=name, start=start, returned=end, **stats))
            elif name.startswith("end: "):
                markers[stats["_c"]] = start
            elif name == COMPLETION:
                completions[stats["device_ordinal"], stats["run_id"]] = end
    for thunk in thunks:
        over = completions.get((thunk.device_ordinal, thunk.run_id), math.inf)
        thunk.end = max(thunk.returned, min(markers.get(thunk._p, 0), over))
    return thunks


def busy_us(thunks, until):
    """The time during which anything ran, summed over devices."""
    busy, reached = 0, defaultdict(int)
    for thunk in sorted(thunks, key=lambda thunk: thunk.start):
        device, end = thunk.device_ordinal, getattr(thunk, until)
        busy += max(0, end - max(thunk.start, reached[device]))
        reached[device] = max(reached[device], end)
    return busy / 1e6


def test_the_dominant_matmul_ranks_first_under_its_scope(single):
    top = single.sql("FROM framework_op_stats_no_idle WHERE rank = 1").row(0, named=True)
    assert (top["side"], top["op_name"]) == ("device", "jit(model)/big/dot_general")
    assert (top["op_type"], top["occurrences"]) == ("dot_general", STEPS)
    assert top["scope"].split("/")[-1] == "big"


def test_a_loop_body_counts_once_per_iteration_and_not_again_in_its_loop(single):
    rows = single.sql("FROM hlo_op_stats").to_dicts()
    (loop,) = (row for row in rows if row["category"] == "while")
    (dot,) = (row for row in rows if row["op_type"] == "dot_general" and "/loop/" in row["op_name"])
    assert (loop["occurrences"], dot["occurrences"]) == (STEPS, STEPS * SCAN_LENGTH)
    assert 0 <= loop["self_time_us"] <= loop["total_time_us"] - dot["total_time_us"]


def test_host_rows_show_dispatch_and_annotations(single):
    rows = single.sql("FROM framework_op_stats_no_idle WHERE side = 'host'").to_dicts()
    by_name = {row["op_name"]: row for row in rows}
    assert by_name["load_batch"]["occurrences"] == STEPS
    assert by_name["load_batch"]["total_time_us"] >= STEPS * 2000
    assert any("model" in name for name in by_name)
    assert not by_name.keys() & {thunk.name for thunk in single.thunks}


def test_every_op_ends_between_its_own_event_and_its_marker(single):
    least, most = Counter(), Counter()
    for thunk in single.thunks:
        least[thunk.name] += (thunk.returned - thunk.start) / 1e6
        most[thunk.name] += (thunk.end - thunk.start) / 1e6
    actual_us = dict(single.sql("SELECT hlo_op, total_time_us FROM hlo_op_stats").rows())
    assert actual_us.keys() == most.keys()
    assert [name for name, us in actual_us.items() if us < least[name] - 1e-6] == []
    assert [name for name, us in actual_us.items() if us > most[name] + 1e-6] == []


def test_a_matmul_ends_at_its_marker_or_when_the_psum_of_its_result_starts(sharded):
    starts = {(t.device_ordinal, t.run_id): t.start for t in sharded.thunks if "psum" in t.name}
    dots = [thunk for thunk in sharded.thunks if "psum" not in thunk.name]
    expected = sum(min(t.end, starts[t.device_ordinal, t.run_id]) - t.start for t in dots) / 1e6
    total_us = sharded.sql("SELECT total_time_us FROM hlo_op_stats WHERE op_type = 'dot_general'")
    assert total_us.item() == pytest.approx(expected, rel=1e-9)


def test_a_real_op_outlives_its_own_event(sharded):
    latest = max(sharded.thunks, key=lambda thunk: thunk.end - thunk.returned)
    if latest.end - latest.returned < xspace.ps(100):
        pytest.skip("XLA ran every op on its calling thread, as it does on one core")
    own_ps = sum(each.returned - each.start for each in sharded.thunks if each.name == latest.name)
    total_us = sharded.sql("SELECT total_time_us FROM hlo_op_stats WHERE hlo_op = ?", [latest.name])
    assert total_us.item() >= own_ps / 1e6 + 100


def test_an_asynchronous_op_ends_at_its_marker(check):
    check(
        trace=cpu(op("dot", 0, 80, returns=2), op("tanh", 60, 100, line=1)),
        query="""
            SELECT op_name, total_time_us, self_time_us, wall_time_us
            FROM framework_op_stats_no_idle ORDER BY rank
        """,
        expect=[("dot", 80, 80, 70), ("tanh", 40, 40, 30)],
    )


def test_a_marker_that_comes_after_its_execution_is_over_is_not_believed(check):
    check(
        trace=cpu(op("dot", 0, 900, returns=2))
        + host(xspace.event(COMPLETION, 1, 80, run_id=1, device_ordinal=0)),
        query="SELECT op_name, total_time_us FROM framework_op_stats_no_idle WHERE side = 'device'",
        expect=[("dot", 80)],
    )


@pytest.mark.parametrize(("operands", "matmul_us"), [(("bitcast.2",), 40), ((), 500)])
def test_an_op_has_ended_when_a_consumer_of_it_starts(check, operands, matmul_us):
    trace = cpu(op("dot.1", 0, 500, returns=2))
    trace += xspace.hlo(xspace.instruction("bitcast.2", operands=("dot.1",)))
    trace += cpu(op("all-reduce.3", 40, 499, line=1, operands=operands))
    check(
        trace=trace,
        query="SELECT total_time_us FROM hlo_op_stats ORDER BY hlo_op",
        expect=[(459,), (matmul_us,)],
    )


def test_an_op_has_ended_when_the_task_that_writes_its_marker_starts_another(check):
    trace = cpu(op("dot.1", 0, 500, returns=2), op("tanh.2", 70, 499, line=1))
    caller, worker = trace.planes[0].lines
    worker.events = [
        xspace.event("ThreadpoolListener::StartRegion", 3, 3),
        *worker.events,
        caller.events.pop(),
    ]
    check(
        trace=trace,
        query="SELECT total_time_us FROM hlo_op_stats ORDER BY hlo_op",
        expect=[(70,), (429,)],
    )


def test_a_loop_that_goes_on_in_another_threads_task_lasts_until_its_marker(check):
    body = op("tanh.2", 70, 499, line=1, inside="while.1")
    trace = cpu(op("while.1", 0, 500, returns=2), body)
    caller, worker = trace.planes[0].lines
    task = xspace.event("ThreadpoolListener::StartRegion", 3, 3)
    worker.events = [task, *worker.events, caller.events.pop()]
    check(
        trace=trace,
        query="SELECT total_time_us, self_time_us FROM hlo_op_stats WHERE hlo_op = 'while.1'",
        expect=[(500, 71)],
    )


def test_a_matmul_named_after_a_transpose_is_a_matmul(check):
    check(
        trace=cpu(op("dot.4", 0, 9, op_name="jit(f)/transpose(jvp(mlp))/transpose")),
        query="SELECT op_name, op_type FROM framework_op_stats_no_idle",
        expect=[("jit(f)/transpose(jvp(mlp))/dot_general", "dot_general")],
    )


def test_work_that_xla_left_without_a_name_gets_a_warning(check):
    check(
        trace=cpu(op("dot", 0, 80, op_name=""), op("tanh", 80, 100)),
        query="SELECT code, message[:3] FROM run_warnings",
        expect=[("unattributed", "80%")],
    )


def test_a_loops_last_op_may_end_after_the_loop(check):
    """An op's marker is written after what waited for it has run, the loop's marker included."""
    check(
        trace=cpu(
            op("while", 0, 100, returns=5),
            op("dot", 10, 60, inside="while", line=1),
            op("tanh", 70, 110, inside="while", returns=72, line=1),
        ),
        query="""
            SELECT op_name, self_time_us, wall_time_us
            FROM framework_op_stats_no_idle ORDER BY rank
        """,
        expect=[("dot", 50, 50), ("tanh", 40, 40), ("while", 20, 20)],
    )


@pytest.mark.parametrize("program", ["single", "sharded"])
def test_wall_time_sums_to_the_time_each_device_was_busy(request, program):
    run = request.getfixturevalue(program)
    wall_us = run.sql(
        "SELECT sum(wall_time_us) FROM framework_op_stats_no_idle WHERE side = 'device'"
    )
    least, most = busy_us(run.thunks, "returned"), busy_us(run.thunks, "end")
    assert least - 1e-3 < wall_us.item() < most + 1e-3
    not_idle = run.sql("SELECT sum(span_us - idle_us) FROM device_time")
    assert wall_us.item() == pytest.approx(not_idle.item())


def test_several_cpu_devices_are_told_apart(sharded):
    assert sharded.sql("SELECT device_count, host_count FROM runs").rows() == [(DEVICES, 1)]
    (collective,) = sharded.sql("FROM hlo_op_stats WHERE category = 'all-reduce'").to_dicts()
    assert collective["occurrences"] == DEVICES * STEPS
    per_device = sharded.sql(
        "SELECT device, count(*) FROM events WHERE name = ? GROUP BY ALL ORDER BY ALL",
        [collective["hlo_op"]],
    )
    assert per_device.rows() == [(f"CPU:{n}", STEPS) for n in range(DEVICES)]


def test_an_ops_occurrences_add_over_cpu_devices(sharded):
    matmuls = sharded.sql(
        "SELECT occurrences FROM framework_op_stats WHERE op_name LIKE '%/gram/dot_general'"
    )
    assert matmuls.rows() == [(DEVICES * STEPS,)]
