"""The warehouse stays whole when processes die, disks fill, and many hands use it at once."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

import opledger
from support import corpus
from support.xspace import op, tpu

COUNTS = """
SELECT name, event_count, (SELECT count(*) FROM events AS e WHERE e.run_id = r.run_id),
    (SELECT sum(occurrences) FROM framework_op_stats AS o WHERE o.run_id = r.run_id)
FROM runs AS r ORDER BY name
"""


def command(*arguments):
    return [sys.executable, "-m", "opledger", *map(str, arguments)]


def state(db):
    """With the count of all stored events, which would show rows left without a run."""
    stored = "SELECT (SELECT count(*) FROM _events) + (SELECT count(*) FROM _plain_events)"
    return db.sql(COUNTS).rows(), db.sql(stored).item()


@pytest.fixture
def ingest(db, tmp_path):
    """An ingest into a warehouse with one run, and the states before and after it."""
    db.ingest(corpus.xplane("tpu-v4-matmul-1"), name="earlier")
    shutil.copy(db.path, tmp_path / "before")
    words = command("ingest", corpus.xplane("amd-jax-gemm"), "--name", "new", "--db", db.path)
    before, started = state(db), time.monotonic()
    subprocess.run(words, check=True, capture_output=True)
    seconds, after = time.monotonic() - started, state(db)

    def reset():
        db.path.with_name(db.path.name + ".wal").unlink(missing_ok=True)
        shutil.copy(tmp_path / "before", db.path)

    reset()
    return words, seconds, before, after, reset


def wait_for_the_write(process, db):
    """Until the process has opened the warehouse for writing."""
    while process.poll() is None:
        with open("/proc/locks") as locks:  # noqa: PTH123
            if any(
                f"WRITE {process.pid} " in line and f":{db.path.stat().st_ino} " in line
                for line in locks
            ):
                return
        time.sleep(0.001)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the write through /proc/locks")
@pytest.mark.parametrize(("stop", "times"), [(signal.SIGKILL, 50), (signal.SIGINT, 10)])
def test_a_stopped_ingest_leaves_its_run_whole_or_absent(db, ingest, tmp_path, stop, times):
    words, seconds, before, after, reset = ingest
    rng, outcomes = random.Random(0), []
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    for attempt in range(times):
        with subprocess.Popen(
            words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment
        ) as process:
            # The write is a small part of an ingest, so every other attempt aims at it.
            if attempt % 2:
                wait_for_the_write(process, db)
            time.sleep(rng.uniform(0, 0.15 if attempt % 2 else seconds))
            process.send_signal(stop)
            errors = process.stderr.read()
        outcomes.append(state(db))
        assert outcomes[-1] in (before, after)
        assert attempt % 2 == 0 or b"Traceback" not in errors
        db.label("earlier", {"attempt": attempt})
        reset()
    assert before in outcomes


@pytest.mark.parametrize("room", [0, 20_000, 300_000])
def test_a_full_disk_loses_nothing(db, ingest, room):
    """The limit on a file's size stands in for the disk: writes beyond it fail."""
    words, _, before, after, _ = ingest
    limited = ["sh", "-c", f'trap "" XFSZ; ulimit -f {room // 512}; exec "$@"', "sh", *words]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert (done.returncode, state(db)) in ((2, before), (0, after))
    assert room or done.returncode == 2
    subprocess.run(words, check=True, capture_output=True)
    assert state(db) == after


def test_eight_writers_and_two_readers(db, capture):
    shared = capture(tpu(op("dot", 0, 100)))
    script = (
        "import sys, opledger, os\n"
        "while not os.path.exists(sys.argv[2]):\n"
        "    rows = opledger.connect(sys.argv[1]).sql('SELECT event_count FROM runs').rows()\n"
        "    assert set(rows) <= {(1,)}\n"
    )
    done = db.path.with_name("done")
    readers = [subprocess.Popen([sys.executable, "-c", script, db.path, done]) for _ in range(2)]
    writers = [
        subprocess.Popen(
            command("ingest", shared, capture(tpu(op("dot", 0, n + 1))), "--db", db.path)
        )
        for n in range(8)
    ]
    statuses = [writer.wait() for writer in writers]
    done.touch()
    assert statuses + [reader.wait() for reader in readers] == [0] * 10
    assert sorted(db.runs()["busy_time_us"]) == [*range(1, 9), 100]


def test_threads_share_a_ledger(db, capture):
    folders = [capture(tpu(op("dot", 0, n + 1))) for n in range(3)]
    threads = [threading.Thread(target=db.ingest, args=[folder]) for folder in folders]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        db.runs()
    assert len(db.runs()) == 3


def test_a_foreign_holder_is_waited_for_and_then_named(db, capture, cli):
    db.ingest(capture(tpu(op("dot", 0, 1))))
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", hold, db.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        errors = cli("runs", status=2, env={"OPLEDGER_LOCK_TIMEOUT": "0.5"}).stderr
        holder.communicate(b"\n")
    assert "Waiting up to 0.5 s" in errors
    assert f"(PID {holder.pid}) after 0.5 s" in errors
    assert len(opledger.connect(db.path).runs()) == 1
