"""A disk that really fills up."""

import random
import shutil

import pytest

import opledger
from support import jobs
from support.machine import fill
from support.xspace import event, host

pytestmark = pytest.mark.slow


def bulky(megabytes=20):
    noise = random.Random(megabytes)
    notes = (
        event("note", n, n + 1, text=noise.randbytes(500).hex()) for n in range(1000 * megabytes)
    )
    return jobs.tpu_job() + host(*notes)


def busy():
    """So many values that DuckDB writes them to the file before it commits."""
    noise = random.Random(0)
    stats = ({f"stat{k}": noise.getrandbits(60) for k in range(40)} for _ in range(60_000))
    return host(*(event("note", n, n + 1, **each) for n, each in enumerate(stats)))


@pytest.fixture
def db_path(small_disk):
    return small_disk / "ledger.duckdb"


@pytest.fixture
def stored(db, capture):
    db.ingest(capture(jobs.tpu_job()), name="a")
    db.ingest(capture(jobs.gpu_job()), name="b")
    return db


@pytest.mark.parametrize("large", [bulky, busy], ids=["text", "events"])
def test_an_ingest_that_does_not_fit_gives_its_space_back(stored, small_disk, capture, cli, large):
    fill(small_disk, leaving=8 << 20)
    free = shutil.disk_usage(small_disk).free
    errors = cli("ingest", capture(large()), status=2).stderr
    assert "No space left on device" in errors
    assert shutil.disk_usage(small_disk).free >= free - 4096  # a page of the log
    cli("rm", "a", "--yes")
    cli("prune", "b", "--yes")
    assert stored.sql("SELECT name, is_pruned FROM runs").rows() == [("b", True)]


def test_the_space_that_a_killed_write_took_comes_back_too(stored, small_disk, cli):
    with stored.path.open("ab") as file:
        file.write(bytes(shutil.disk_usage(small_disk).free))
    cli("prune", "a", "--yes")
    assert shutil.disk_usage(small_disk).free > 8 << 20


def test_the_way_out_that_a_full_disk_is_told_works(stored, small_disk, tmp_path, cli):
    fill(small_disk, leaving=1 << 20)
    errors = cli("prune", "a", "--yes", status=2).stderr
    assert "disk" in errors and "move the" in errors
    assert len(stored.runs()) == 2
    assert not list(small_disk.glob("*.new*"))

    moved = shutil.move(stored.path, tmp_path)
    opledger.connect(moved).prune("a", "b")
    shutil.move(moved, stored.path)
    assert stored.runs()["is_pruned"].to_list() == [True, True]


def test_a_lake_that_fills_up_keeps_whole_runs(small_disk, tmp_path, capture, cli):
    db, lake = opledger.connect(tmp_path / "roomy.duckdb"), small_disk / "lake"
    db.ingest(capture(jobs.tpu_job()), name="small")
    db.ingest(capture(bulky(2)), name="large")
    filler = fill(small_disk, leaving=500_000)
    assert "No space left" in cli("lake", "export", lake, "--db", db.path, status=2).stderr
    assert opledger.connect(lake).runs()["name"].to_list() == ["small"]
    filler.unlink()
    cli("lake", "export", lake, "--db", db.path)
    count = "SELECT count(*) FROM events"
    assert opledger.connect(lake).sql(count).item() == db.sql(count).item()
