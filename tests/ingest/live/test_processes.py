"""Real `jax.distributed` jobs of two processes, on loopback."""

import os
import socket
import subprocess
import sys

import pytest

import opledger
from support.browser import free_port

pytestmark = pytest.mark.slow

STEPS, DELAY_S = 8, 0.25

JOB = f"""
import contextlib, sys, time
import jax, jax.numpy as jnp, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

port, rank, fault, slow_rank, tracer = sys.argv[1:]
rank, is_slow = int(rank), rank == slow_rank
jax.config.update("jax_cpu_collectives_implementation", "gloo")
jax.distributed.initialize(f"127.0.0.1:{{port}}", 2, rank, coordinator_bind_address=f"127.0.0.1:{{port}}")
mesh = Mesh(np.array(jax.devices()), ("ranks",))

def spread(local):
    return jax.make_array_from_process_local_data(NamedSharding(mesh, P("ranks")), local)

def local_step(x, rounds):
    with jax.named_scope("layers"):
        y = jax.lax.fori_loop(0, rounds[0], lambda _, y: jnp.tanh(y @ x), x)
    return jax.lax.psum(y, "ranks")

train = jax.jit(jax.shard_map(local_step, mesh=mesh, in_specs=P("ranks"), out_specs=P()))
x = spread(np.full((384, 384), 1e-3, np.float32))
rounds = spread(np.array([100 if is_slow and fault == "compute" else 2], np.int32))
train(x, rounds).block_until_ready()

import opledger

with eval(tracer):
    for number in range({STEPS}):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            with jax.profiler.TraceAnnotation("load_batch"):
                time.sleep({DELAY_S} if is_slow and fault == "loader" else 0.001)
            train(x, rounds).block_until_ready()
"""


@pytest.fixture
def job(tmp_path, db_path):
    """Runs the job to its end, with its steps inside the context that `tracer` evaluates to."""
    (tmp_path / "job.py").write_text(JOB)

    def run(tracer, *, fault="loader", slow_rank=1, launcher=()):
        port = free_port()
        processes = [
            subprocess.Popen(
                [
                    sys.executable,
                    *launcher,
                    "job.py",
                    *map(str, (port, rank, fault, slow_rank)),
                    tracer,
                ],
                cwd=tmp_path,
                env=os.environ | {"OPLEDGER_DB": str(db_path), "XLA_FLAGS": ""},
                stderr=subprocess.PIPE,
                text=True,
            )
            for rank in (0, 1)
        ]
        try:
            errors = [each.communicate(timeout=240)[1] for each in processes]
        finally:
            for each in processes:
                each.kill()
        assert [each.returncode for each in processes] == [0, 0], "\n".join(errors)
        assert "opledger ingest" not in "".join(errors)

    return run


def assert_one_run_of_both(db):
    assert db.sql("SELECT host_count, device_count FROM runs").rows() == [(2, 2)]
    assert db.sql("SELECT rank FROM device_time ORDER BY ALL").rows() == [(0,), (1,)]
    assert db.sql("SELECT message FROM run_warnings").rows() == []


def straggler(db):
    return db.sql("SELECT rank, cause, host_op FROM stragglers").rows()


def test_a_slow_loader_makes_its_process_the_straggler(job, db, db_path, cli):
    job("opledger.profile(name='job')")
    assert_one_run_of_both(db)
    assert straggler(db) == [(1, "late start", "load_batch")]
    late_s = db.sql("SELECT late_us / 1e6 FROM stragglers").item()
    assert late_s == pytest.approx(DELAY_S, rel=0.3)
    assert not list(db_path.parent.glob("*.ranks"))
    (line,) = (line for line in cli("show", "job").stdout.splitlines() if "traggler" in line)
    assert "ank 1" in line and socket.gethostname() in line


def test_more_compute_makes_its_process_the_straggler(job, db):
    job("opledger.profile()", fault="compute", slow_rank=0)
    assert_one_run_of_both(db)
    assert straggler(db) == [(0, "compute", None)]


def test_recording_each_process_gives_one_run(job, db):
    job("contextlib.nullcontext()", slow_rank=0, launcher=("-m", "opledger", "record"))
    assert_one_run_of_both(db)
    assert straggler(db) == [(0, "late start", "load_batch")]


def test_a_shared_log_folder_gives_each_warehouse_the_whole_run(job, db, tmp_path):
    job("opledger.profile(db='other.duckdb' if rank else None, log_dir='logs')")
    assert_one_run_of_both(db)
    (first,) = db.sql("SELECT run_id FROM runs").rows()
    assert [(run.run_id,) for run in db.ingest(tmp_path / "logs")] == [first]
    other = opledger.connect(tmp_path / "other.duckdb")
    assert other.sql("SELECT run_id FROM runs").rows() == [first]


def test_log_folders_of_each_rank_are_joined_on_ingest(job, db, cli):
    job("jax.profiler.trace(f'logs/rank{rank}')")
    cli("ingest", "logs", "--join")
    assert_one_run_of_both(db)
    assert straggler(db) == [(1, "late start", "load_batch")]


def test_tracing_one_process_alone_says_that_the_other_is_missing(job, db):
    job("contextlib.nullcontext() if rank == 0 else opledger.profile()")
    assert db.sql("SELECT rank FROM device_time").rows() == [(1,)]
    ((code, message),) = db.sql("SELECT code, message FROM run_warnings").rows()
    assert code == "missing_ranks" and "1 of the job's 2 processes" in message
    assert straggler(db) == []
