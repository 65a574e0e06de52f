"""What a stopped process leaves behind."""

import os
import signal
import subprocess
import sys

import pytest

from support import jobs

# Waits in the middle of the named function's work, with its scratch files in place.
PAUSED = """
import importlib, sys, time, opledger
module, name = importlib.import_module(sys.argv[1]), sys.argv[2]
original = getattr(module, name)
def pause(*arguments):
    original(*arguments)
    print(flush=True)
    time.sleep(300)
setattr(module, name, pause)
db = opledger.connect(sys.argv[3])
db.ingest(sys.argv[4]) if sys.argv[4:] else db.prune("latest")
"""


@pytest.fixture
def temporary(tmp_path):
    (folder := tmp_path / "tmp").mkdir()
    return folder


@pytest.fixture
def paused(db, temporary):
    processes = []

    def start(module, name, *capture):
        command = [sys.executable, "-c", PAUSED, module, name, db.path, *capture]
        environment = os.environ | {"TMPDIR": str(temporary)}
        processes.append(
            process := subprocess.Popen(command, env=environment, stdout=subprocess.PIPE)
        )
        assert process.stdout.readline() == b"\n"
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_sigterm_removes_the_scratch_and_still_ends_the_process(paused, temporary, capture):
    ingest = paused("opledger.sql.engine.per_run", "run_models", capture(jobs.tpu_job()))
    assert list(temporary.iterdir())
    ingest.terminate()
    assert ingest.wait() == -signal.SIGTERM
    assert list(temporary.iterdir()) == []


def test_the_scratch_of_the_dead_is_swept_and_of_the_living_left(paused, temporary, capture, cli):
    (foreign := temporary / "opledger-2026_01_01_00_00_00-kept").mkdir()
    paused("opledger.sql.engine.per_run", "run_models", capture(jobs.tpu_job()))
    living = set(temporary.iterdir())
    killed = paused("opledger.sql.engine.per_run", "run_models", capture(jobs.gpu_job()))
    killed.kill()
    killed.wait()
    assert set(temporary.iterdir()) > living > {foreign}
    cli("ingest", capture(jobs.tpu_job(70)), env={"TMPDIR": str(temporary)})
    assert set(temporary.iterdir()) == living


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_the_copy_of_a_stopped_prune_goes(db, paused, stop):
    jobs.store(db, jobs.tpu_job(), "a")
    prune, draft = paused("opledger.sql.store.pruning", "_copy"), db.path.with_suffix(".duckdb.new")
    assert draft.exists()
    prune.send_signal(stop)
    prune.wait()
    if stop == signal.SIGKILL:
        db.label("a", {"next": "write"})
    assert not draft.exists()


@pytest.mark.parametrize("handler", [signal.SIG_DFL, lambda *_: None], ids=["default", "own"])
def test_a_program_keeps_its_sigterm_handler(db, handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        jobs.store(db, jobs.tpu_job(), "a")
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)
