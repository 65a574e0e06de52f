"""A program from the persistent cache has the id of another process, and still gets its HLO."""

import subprocess
import sys

import pytest

from support.jobs import warning_codes
from support.xspace import cpu, hlo, instruction, op

JOB = """
import sys
import jax, jax.numpy as jnp

logs, *order = sys.argv[1:]
jax.config.update("jax_compilation_cache_dir", "cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name.endswith("cache_hits")))

def encode(x):
    with jax.named_scope("encoder"):
        return jnp.tanh(x @ x)

def decode(x):
    with jax.named_scope("decoder"):
        return jnp.exp(x @ x)

def namesake(x):
    with jax.named_scope("sampler"):
        return jnp.sort(x)

namesake.__name__ = "decode"
x = jnp.ones((128, 128))
functions = [jax.jit(globals()[name]) for name in order]
jax.block_until_ready([function(x) for function in functions])
with jax.profiler.trace(logs):
    jax.block_until_ready([function(x) for function in functions * 2])
print(sum(hits))
"""
NAMES = "SELECT program, hlo_op, op_name, shape FROM hlo_op_stats WHERE run_id = ? ORDER BY ALL"


@pytest.mark.slow
def test_cold_and_warm_caches_give_the_same_names_in_any_order(db, tmp_path):
    (tmp_path / "job.py").write_text(JOB)

    def run(logs, *order):
        command = [sys.executable, "job.py", logs, *order]
        hits = int(subprocess.check_output(command, cwd=tmp_path, timeout=200))
        (stored,) = db.ingest(tmp_path / logs)
        return hits, db.sql(NAMES, [stored.run_id]).rows()

    hits, cold = run("cold", "encode", "decode", "namesake")
    assert hits == 0
    assert {"encoder", "decoder", "sampler"} <= {p for row in cold for p in row[2].split("/")}
    for logs, order in {
        "same": "encode decode namesake",
        "other": "namesake decode encode",
    }.items():
        hits, warm = run(logs, *order.split())
        assert hits >= 3 and warm == cold
    assert db.sql("SELECT message FROM run_warnings").rows() == []


def ran(*ops):
    return cpu(*ops).but(instructions=[])


def test_a_stale_id_never_picks_another_module(check):
    mine = instruction("dot.1", op_name="mine/dot_general", program="jit_mine", program_id=9)
    other = instruction("dot.1", op_name="other/dot_general", program="jit_other", program_id=4)
    check(
        trace=ran(op("dot.1", 0, 10, program="jit_mine", program_id=4)) + hlo(mine, other),
        query="SELECT program, op_name FROM hlo_op_stats",
        expect=[("jit_mine", "mine/dot_general")],
    )


def test_nor_when_its_own_is_missing(db, capture):
    other = instruction("dot.1", op_name="other/dot_general", program="jit_other", program_id=4)
    db.ingest(capture(ran(op("dot.1", 0, 10, program="jit_mine", program_id=4)) + hlo(other)))
    assert "other" not in str(db.sql("FROM op_stats").rows())
    assert "missing_hlo" in warning_codes(db)


@pytest.mark.parametrize(("second", "named"), [("a/dot_general", True), ("b/dot_general", False)])
def test_namesakes_that_fit_alike_give_only_what_they_agree_on(db, capture, second, named):
    modules = hlo(
        instruction("dot.1", op_name="a/dot_general", dimensions=(8,), program_id=5),
        instruction("dot.1", op_name=second, dimensions=(16,), program_id=6),
    )
    db.ingest(capture(ran(op("dot.1", 0, 10, program_id=2)) + modules))
    name, shape = db.sql("SELECT op_name, shape FROM hlo_op_stats").row(0)
    assert ("dot_general" in name, shape) == (named, None)
    assert "cached_programs" in warning_codes(db)
