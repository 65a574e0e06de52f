"""Profiling a block of the user's own program."""

import shlex
import subprocess

import jax
import jax.numpy as jnp
import pytest

import opledger


def work():
    return jnp.tanh(jnp.ones((64, 64)) @ jnp.ones((64, 64)))


def test_the_commit_dirty_flag_and_xla_flags_are_recorded(db, tmp_path, monkeypatch):
    work()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text("one")
    git = "git init -q && git add model.py && git -c user.name=t -c user.email=t@t.example commit -qm t"
    commit = subprocess.check_output(f"{git} && git rev-parse HEAD", shell=True, text=True).strip()
    (tmp_path / "model.py").write_text("two")
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=false")
    monkeypatch.setenv("SECRET_TOKEN", "hunter2")

    with opledger.profile(db=db, model="m") as capture:
        work()

    facts = dict(db.sql("SELECT key, value FROM run_properties").rows())
    assert (facts["git_commit"], facts["git_dirty"]) == (commit, "true")
    assert facts["xla_flags"] == "--xla_cpu_enable_fast_math=false"
    assert "hunter2" not in str(facts)
    assert (capture.run, capture.path) == (db.run("latest"), None)


def test_a_failure_to_store_keeps_the_capture_and_says_how_to_ingest_it(db, cli, caplog, tmp_path):
    db.path.write_text("not a warehouse")
    with opledger.profile(db=db, labels={"note": "a b"}, log_dir=tmp_path) as capture:
        work()
    assert capture.run is None
    db.path.unlink()
    (message,) = (line for line in caplog.messages if "store it with" in line)
    cli(*shlex.split(message.partition("store it with: opledger ")[2]))
    assert db.sql("SELECT labels['note'] FROM runs").item() == "a b"


def test_the_blocks_own_error_comes_through(db, tmp_path):
    with pytest.raises(ZeroDivisionError), opledger.profile(db=db, log_dir=tmp_path) as capture:
        work()
        print(1 / 0)
    assert capture.run is None
    assert list(capture.path.rglob("*.xplane.pb"))


def test_work_whose_result_is_dropped_is_still_traced(db):
    square, x = jax.jit(lambda a: a @ a @ a), jnp.ones((800, 800))
    square(x).block_until_ready()
    with opledger.profile(db=db):
        square(x)
    assert "dot_general" in db.ops(side="device")["op_type"]
