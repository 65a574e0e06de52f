"""One run that reaches a lake more than once."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

import opledger
from opledger.api.lakes import SharedLake
from opledger.sql.lake.folder import Folder
from opledger.sql.lake.manifests import Lake
from support import jobs

STATE = "SELECT name, labels, is_pruned, (SELECT count(*) > 0 FROM events) FROM runs"


@pytest.fixture
def lake(tmp_path):
    return SharedLake(str(tmp_path / "lake"))


@pytest.fixture
def job(capture):
    return capture(jobs.tpu_job())


def state(lake):
    ((name, labels, *rest),) = lake.table(STATE, on_spark=False).rows
    return name, labels, *rest


def test_a_run_that_was_removed_and_ingested_again_is_still_ours(db, lake, job):
    db.prune(*db.ingest(job, name="first", labels={"stage": "draft", "old": 1}))
    lake.export(db)
    db.remove("first")
    db.ingest(job, name="second", labels={"stage": "final"})
    assert [lake.export(db), lake.export(db)] == [{"updated": 1}, {"known": 1}]
    assert state(lake) == ("second", {"stage": "final"}, False, True)


def test_another_warehouse_adds_events_and_labels_for_good(db, lake, job, tmp_path, caplog):
    other = opledger.connect(tmp_path / "other.duckdb")
    db.prune(*db.ingest(job, name="first", labels={"a": 1, "b": 1}))
    other.ingest(job, name="second", labels={"a": 2, "c": 2})
    statuses = [next(iter(lake.export(each))) for each in (db, other, db, other)]
    assert statuses == ["added", "updated", "known", "known"]
    assert state(lake) == ("first", {"a": "1", "b": "1", "c": "2"}, False, True)
    assert "the lake keeps that one's label a." in caplog.text

    db.label("first", {"b": None})
    other.label("second", {"c": 3})
    assert [lake.export(db), lake.export(other)] == [{"updated": 1}] * 2
    assert state(lake)[1] == {"a": "1", "c": "3"}


def test_racing_warehouses_all_get_their_labels_in(lake, job, tmp_path):
    writers = [opledger.connect(tmp_path / f"{number}.duckdb") for number in range(5)]
    for number, own in enumerate(writers):
        own.ingest(job, labels={f"by{number}": 1})
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda own: SharedLake(lake.location).export(own), writers))
    assert sorted(state(lake)[1]) == [f"by{number}" for number in range(5)]


def test_an_update_that_was_cut_short_is_finished_by_the_next(db, lake, job, monkeypatch):
    db.ingest(job, name="run")
    lake.export(db)
    db.label("run", {"a": 1})
    write = Folder.write

    def dying(folder, name, *content, **options):
        if name.startswith("manifest/"):
            raise SystemExit
        write(folder, name, *content, **options)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Folder, "write", dying)
        lake.export(db)
    assert state(lake)[1] == {}
    db.label("run", {"b": 2})
    assert lake.export(db) == {"updated": 1}
    assert state(lake)[1] == {"a": "1", "b": "2"}


def test_a_conflict_on_s3_is_tried_again(s3, monkeypatch):
    from botocore.exceptions import ClientError

    system, _ = s3
    client, refusals = system.connect(), iter(range(2))
    put = client.put_object

    @functools.wraps(put)
    async def contested(**request):
        if next(refusals, None) is None:
            return await put(**request)
        error = {"Code": "ConditionalRequestConflict", "Message": "A write is in progress."}
        raise ClientError(
            {"Error": error, "ResponseMetadata": {"HTTPStatusCode": 409}}, "PutObject"
        )

    monkeypatch.setattr(client, "put_object", contested)
    lake = Lake("memory://lake")
    lake.folder.system, lake.folder._root = system, "bucket/lake"
    lake.create()
    assert next(refusals, None) is None
    assert system.exists("bucket/lake/opledger-lake.json")
