"""Ingesting under `ulimit -v`."""

import os
import subprocess
import sys

import duckdb
import pytest

from opledger import CaptureError
from opledger.ingest.readers.xplane import native
from opledger.sql.engine import exhaustion
from opledger.sql.engine.errors import WarehouseError
from opledger.sql.store import attaching
from support.xspace import event, host, op, tpu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")


@pytest.mark.slow
def test_any_limit_gives_a_run_or_says_that_memory_ran_out(capture, tmp_path):
    folder = capture(host(*(event("e", n, n + 1, count=n) for n in range(25_000))))
    statuses = []
    for mebibytes in (180, 260, 500, 610, 700, 1200, 64_000):
        limited = ["sh", "-c", f'ulimit -v {mebibytes << 10} && exec "$@"', "sh", sys.executable]
        done = subprocess.run(
            [*limited, "-m", "opledger", "ingest", folder, "--db", tmp_path / f"{mebibytes}.db"],
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
            timeout=120,
        )
        statuses.append(done.returncode)
        if done.returncode:
            assert done.returncode == 2, done.stderr
            assert f"Memory ran out: this process may use {mebibytes:,} MiB" in done.stderr
            assert "Traceback" not in done.stderr
    assert (statuses[0], statuses[-1]) == (2, 0)


@pytest.mark.parametrize(
    ("cause", "said"),
    [("failed to map segment from shared object", "Memory ran out"), ("no such file", "not find")],
)
def test_a_library_is_called_missing_only_if_it_is(db, capture, monkeypatch, cause, said):
    def fail_as_llvmlite_does(_):
        raise OSError("Could not find/load shared object file") from OSError(cause)

    monkeypatch.setattr(native.runner, "prepare", fail_as_llvmlite_does)
    with pytest.raises(CaptureError, match=said):
        db.ingest(capture(tpu(op("dot", 0, 1))))


def test_memory_that_runs_out_on_opening_the_warehouse_is_called_so(db_path, monkeypatch):
    class Exhausted:
        def execute(self, _):
            raise duckdb.OutOfMemoryException("Out of Memory Error: Allocation failure")

    monkeypatch.setattr(exhaustion, "address_space_limit", lambda: 1 << 50)
    with pytest.raises(WarehouseError, match="could not be opened: Memory ran out: this process"):
        attaching._attach(Exhausted(), db_path, "READ_WRITE")
