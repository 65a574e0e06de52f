"""The captures that a job's processes wrote to different folders become one run."""

import pytest

from opledger import OpledgerError
from support.jobs import tpu_job


@pytest.fixture
def logs(tmp_path):
    """Writes a capture for each (log folder, time of day), and returns the folder above them."""

    def write(*places):
        for number, (folder, time) in enumerate(places):
            path = f"logs/{folder}/plugins/profile/2026_03_01_{time}/node.xplane.pb"
            tpu_job(60 + number, devices=1).but(hostname="node").write(tmp_path / path)
        return tmp_path / "logs"

    return write


def refusals(db):
    return db.sql("SELECT message FROM run_warnings WHERE code = 'not_joined'")["message"].to_list()


def test_each_process_gets_the_rank_in_its_folders_name(db, logs):
    db.ingest(logs(("rank_10", "12_00_00"), ("rank_2", "12_00_03")), join=True)
    rows = db.sql("SELECT rank, compute_us FROM device_time ORDER BY ALL").rows()
    assert [rank for rank, _ in rows] == [2, 10] and rows[0][1] > rows[1][1]
    assert db.sql("SELECT name, host_count FROM runs").rows() == [("logs-2026_03_01_12_00_00", 2)]


def test_folders_that_state_no_rank_are_joined_without_one(db, logs):
    db.ingest(logs(("east", "12_00_00"), ("west", "12_00_00")), join=True)
    assert db.sql("SELECT count(DISTINCT host), count(rank) FROM device_time").row(0) == (2, 0)


def test_a_job_that_captured_twice_gives_two_runs(db, logs):
    times = {"rank0": ("12_00_00", "12_00_20"), "rank1": ("12_00_12", "12_00_31")}
    db.ingest(logs(*((rank, time) for rank in times for time in times[rank])), join=True)
    assert db.sql("SELECT host_count FROM runs").rows() == [(2,), (2,)]
    assert refusals(db) == []


def test_nothing_is_joined_unasked_but_the_runs_say_how(db, logs):
    assert len(db.ingest(logs(("rank0", "12_00_00"), ("rank1", "12_00_01")))) == 2
    assert ["--join" in each for each in refusals(db)] == [True, True]


@pytest.mark.parametrize(
    ("places", "flags", "why"),
    [
        ([("rank0", "12_00_00"), ("rank1", "12_05_00")], ["--join"], "300 s apart"),
        ([("rank0", "12_00_00"), ("rank0", "12_00_09")], ["--join"], "both hold node"),
        ([("a", "12_00_00"), ("b", "12_00_01")], ["--join-within", 5], "not named like rank0"),
    ],
)
def test_a_refusal_says_why(db, logs, cli, places, flags, why):
    done = cli("ingest", logs(*places), *flags)
    assert why in " ".join((done.stdout + done.stderr).split())
    assert db.sql("SELECT count(*) FROM runs").item() == 2


def test_a_name_for_captures_that_cannot_be_joined_stores_nothing(db, logs):
    with pytest.raises(OpledgerError, match="300 s apart"):
        db.ingest(logs(("rank0", "12_00_00"), ("rank1", "12_05_00")), join=True, name="job")
    assert not db.path.exists() or db.sql("FROM runs").is_empty()
