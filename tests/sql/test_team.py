"""Several users of one warehouse or lake."""

import os
import subprocess

import pytest

import opledger
from support import jobs
from support.machine import ANN, BOB, CAT, TEAM, as_user, opledger_as
from support.released import unpack_warehouse
from support.xspace import op, tpu

pytestmark = pytest.mark.slow

HOLD = """
import sys, pathlib
from opledger.sql.store.locking import locked
with locked(pathlib.Path(sys.argv[1]), exclusive=True):
    print("held", flush=True)
    input()
"""


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode


@pytest.fixture
def shared(team_folder):
    """Ann's warehouse, which the team may write."""
    db = unpack_warehouse(1, team_folder / "team.duckdb")
    os.chown(db.path, ANN, TEAM)
    db.path.chmod(0o664)
    return db


@pytest.mark.parametrize("mode", [None, 0o644, 0o600], ids=["new", "0644", "0600"])
def test_a_team_mates_lock_excludes_the_others(shared, mode):
    opledger_as(ANN, "runs", "--db", shared.path)
    if mode:  # as an older release left it
        lock = shared.path.with_name("team.duckdb.lock")
        os.chown(lock, ANN, ANN)
        lock.chmod(mode)
    label = ["label", "base", "by=cat", "--db", shared.path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(as_user(BOB, "-c", HOLD, shared.path), **pipes) as bob:
        assert bob.stdout.readline() == b"held\n"
        waited = opledger_as(CAT, *label, status=2, env={"OPLEDGER_LOCK_TIMEOUT": "0"})
        bob.communicate(b"\n")
    assert "for another opledger command to release" in waited.stderr
    opledger_as(CAT, *label)


def test_a_lock_that_cannot_be_shared_is_an_error_and_not_ignored(shared, team_folder):
    team_folder.chmod(0o1775)
    (lock := team_folder / "team.duckdb.lock").touch(0o644)
    refused = opledger_as(BOB, "label", "base", "a=b", "--db", shared.path, status=2)
    assert f"{lock} is read-only for you" in refused.stderr


@pytest.mark.parametrize("user", [ANN, BOB, None], ids=["owner", "team mate", "root"])
def test_pruning_keeps_the_owner_group_and_mode(shared, team_folder, user):
    shared.remove("gpu")
    before, size = access(shared.path), shared.path.stat().st_size
    if user:
        opledger_as(user, "prune", "base", "--yes", "--db", shared.path)
    else:
        shared.prune("base")
    assert access(shared.path) == before
    assert shared.path.stat().st_size < size
    assert shared.sql("SELECT name, is_pruned FROM runs ORDER BY 1").rows() == [
        ("base", True),
        ("slower", False),
    ]
    assert sorted(path.name for path in team_folder.iterdir()) == [
        "team.duckdb",
        "team.duckdb.lock",
    ]


def test_the_log_of_a_killed_team_mate_locks_nobody_out(shared):
    dying = (
        "import duckdb, os, sys; held = duckdb.connect(sys.argv[1]);"
        "held.execute('CREATE TABLE anns AS SELECT 7'); os._exit(0)"
    )
    subprocess.run(as_user(ANN, "-c", dying, shared.path), check=True, umask=0o022)
    opledger_as(BOB, "label", "base", "by=bob", "--db", shared.path)
    assert shared.sql("FROM anns").item() == 7
    assert len(shared.runs(labels={"by": "bob"})) == 1


def test_an_older_warehouse_is_read_in_a_read_only_folder(shared, team_folder):
    shared.path.chmod(0o644)
    team_folder.chmod(0o755)
    before = shared.path.read_bytes()
    assert "+20.0%" in opledger_as(BOB, "diff", "base", "slower", "--db", shared.path).stdout
    count = "SELECT count(*) FROM events"
    assert opledger_as(BOB, "sql", count, "--format=csv", "--db", shared.path).stdout.split()[
        1:
    ] == ["64"]
    assert "read-only" in opledger_as(BOB, "rm", "base", "-y", "--db", shared.path, status=2).stderr
    assert (list(team_folder.iterdir()), shared.path.read_bytes()) == ([shared.path], before)


def test_a_team_mate_adds_to_a_lake_that_another_began(shared, team_folder):
    (lake := team_folder / "lake").mkdir()
    os.chown(lake, ANN, TEAM)
    lake.chmod(0o775)
    opledger_as(ANN, "lake", "export", lake, "--db", shared.path)
    jobs.store(shared, tpu(op("dot", 0, 1)), "bobs")
    opledger_as(BOB, "lake", "export", lake, "--db", shared.path)
    assert len(opledger.connect(lake).runs()) == 4
