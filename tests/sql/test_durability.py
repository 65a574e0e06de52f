"""The warehouse stays whole when processes die, disks fill, and many hands use it at once."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import opledger
from support import jobs
from support.economy import rounds
from support.xspace import op, tpu

pytestmark = pytest.mark.slow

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
def ingest(db, capture, tmp_path):
    """An ingest into a warehouse with one run, and the states before and after it."""
    jobs.store(db, jobs.tpu_job(), "earlier")
    shutil.copy(db.path, tmp_path / "before")
    words = command("ingest", capture(jobs.gpu_job(steps=200)), "--name", "new", "--db", db.path)
    before = state(db)
    subprocess.run(words, check=True, capture_output=True)
    after = state(db)

    def reset():
        db.path.with_name(db.path.name + ".wal").unlink(missing_ok=True)
        shutil.copy(tmp_path / "before", db.path)

    reset()
    return words, before, after, reset


def is_writing(process, db):
    """Whether it has the warehouse open for writing."""
    mine = (f"WRITE {process.pid} ", f":{db.path.stat().st_ino} ")
    locks = Path("/proc/locks").read_text().splitlines()
    return any(all(part in lock for part in mine) for lock in locks)


def wait_until(process, db, *, writing):
    while process.poll() is None and is_writing(process, db) != writing:
        time.sleep(0.001)
    return time.monotonic()


def stop_and_look(process, db, stop):
    """Sends the signal while the process is frozen, and returns whether it was then writing."""
    process.send_signal(signal.SIGSTOP)
    if process.returncode is None:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    was_writing = is_writing(process, db)
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    return was_writing


@pytest.mark.skipif(sys.platform != "linux", reason="finds the write through /proc/locks")
@pytest.mark.parametrize(
    ("stop", "times"), [(signal.SIGKILL, rounds(6, 30)), (signal.SIGINT, rounds(3, 9))]
)
def test_a_stopped_ingest_leaves_its_run_whole_or_absent(db, ingest, tmp_path, stop, times):
    words, before, after, reset = ingest
    environment = os.environ | {"TMPDIR": str(tmp_path)}

    def start():
        reset()
        return subprocess.Popen(words, stderr=subprocess.PIPE, env=environment)

    with start() as process:
        started = time.monotonic()
        write_began = wait_until(process, db, writing=True)
        write_s = wait_until(process, db, writing=False) - write_began
        process.communicate()
    undone_writes = 0
    for attempt in range(times):
        # The write is a small part of an ingest, so two attempts in three are spread over it.
        aims_at_write = attempt % 3 > 0
        with start() as process:
            if aims_at_write:
                wait_until(process, db, writing=True)
            time.sleep(attempt / times * (write_s if aims_at_write else write_began - started))
            was_writing = stop_and_look(process, db, stop)
            errors = process.stderr.read()
        outcome = state(db)
        assert outcome in (before, after)
        assert not was_writing or b"Traceback" not in errors
        undone_writes += was_writing and outcome == before
        db.label("earlier", {"attempt": attempt})
    assert undone_writes > 0


@pytest.mark.parametrize("room", [0, 20_000, 300_000])
def test_a_full_disk_loses_nothing(db, ingest, room):
    """The limit on a file's size stands in for the disk: writes beyond it fail."""
    words, before, after, _ = ingest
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
