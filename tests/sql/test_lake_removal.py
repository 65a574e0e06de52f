"""A run that was deleted from a lake leaves no trace and stays out, whatever else is under way."""

import itertools
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import opledger
from opledger.api.lakes import SharedLake
from opledger.sql import warehouse
from opledger.sql.lake import exporting
from opledger.sql.lake.folder import Folder
from opledger.sql.lake.manifests import Lake
from support.lakes import export, indexed_lake

NAME, LABEL = "hush-name", "hush-label"
WHOLE = """
    SELECT name, (SELECT count(*) FROM events AS e WHERE e.run_id = r.run_id), sum(self_time_us)
    FROM runs AS r JOIN op_stats USING (run_id) GROUP BY name, r.run_id ORDER BY ALL"""


@pytest.fixture
def db(sample):
    db = sample
    db.remove("gpu")
    db.label("slower", {"customer": LABEL}, name=NAME)
    return db


@pytest.fixture
def lake(db, tmp_path):
    return indexed_lake(db, tmp_path / "lake")


def traces(lake):
    """The files that hold the run's name or its label."""
    with duckdb.connect() as reader:

        def text(file):
            is_table = file.suffix == ".parquet"
            return repr(reader.sql(f"FROM '{file}'").fetchall() if is_table else file.read_bytes())

        return [file for file in lake.path.rglob("*") if file.is_file() and "hush" in text(file)]


def test_it_leaves_no_name_or_label_behind(db, lake):
    db.label(NAME, {"more": LABEL})
    export(db, lake)
    SharedLake(str(lake.path)).compact()
    assert {file.relative_to(lake.path).parts[1] for file in traces(lake)} > {"index", "runs"}
    lake.remove(NAME)
    assert traces(lake) == []
    assert lake.sql(WHOLE).rows() == db.sql(WHOLE).rows()[:1]


def test_only_restore_brings_it_back(db, lake, cli):
    for _ in range(2):
        cli("lake", "rm", lake.path, NAME, "--yes")
        assert "1 that `lake rm` deleted stay out" in cli("lake", "export", lake.path).stderr
        assert traces(lake) == []
        assert "1 run(s) added" in cli("lake", "export", lake.path, "--restore", NAME).stderr
        assert export(db, lake) == {"known": 2}
        assert lake.sql(WHOLE).rows() == db.sql(WHOLE).rows()


def interrupted(monkeypatch, action, method, place, rival):
    """Runs `rival` just before the action's call number `place` of that method of a folder.
    Returns False if it makes fewer."""
    calls, original = itertools.count(), getattr(Folder, method)
    has_run = []

    def counting(*arguments, **options):
        if next(calls) == place:
            patch.undo()
            has_run.append(True)
            rival()
        return original(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, method, counting)
        action()
    return bool(has_run)


def test_a_deletion_before_any_write_of_an_export_wins(db, lake, monkeypatch):
    run = db.run(NAME)

    def update():
        with warehouse.reading(db.path) as connection:
            exporting.export(Lake(str(lake.path)), connection, run.run_id)

    for place in itertools.count():
        db.label(run, {"round": place}, name=f"{NAME}{place}")
        if not interrupted(monkeypatch, update, "write_all", place, lambda: lake.remove(run)):
            break
        assert lake.sql(WHOLE).rows() == db.sql(WHOLE).rows()[:1], place
        assert (traces(lake), len(list(lake.path.glob("names/*")))) == ([], 1), place
        export(db, lake, run.run_id)
    assert place > 5


@pytest.mark.parametrize(("method", "place"), [("listing", 12), ("remove", 3), ("remove", 9)])
def test_a_run_brought_back_during_its_deletion_is_whole(db, lake, monkeypatch, method, place):
    removing, restoring = lambda: lake.remove(NAME), lambda: export(db, lake, NAME)
    assert interrupted(monkeypatch, removing, method, place, restoring)
    SharedLake(str(lake.path)).compact()
    assert lake.sql(WHOLE).rows() == db.sql(WHOLE).rows()


def test_compacting_finishes_a_deletion_that_was_killed(db, lake, monkeypatch):
    def die():
        raise SystemExit

    with pytest.raises(SystemExit):
        interrupted(monkeypatch, lambda: lake.remove(NAME), "remove", 0, die)
    assert lake.runs()["name"].to_list() == ["base"]
    assert traces(lake)
    SharedLake(str(lake.path)).compact()
    assert traces(lake) == []


def test_an_export_goes_on_past_a_run_that_left_the_warehouse(db, tmp_path, monkeypatch):
    create = Lake.create

    def once_the_runs_are_listed(lake):
        monkeypatch.setattr(Lake, "create", create)
        db.remove("base")
        create(lake)

    monkeypatch.setattr(Lake, "create", once_the_runs_are_listed)
    assert SharedLake(str(tmp_path / "lake")).export(db) == {"added": 1}


def test_racing_writers_on_minio_all_get_their_labels_in(db, minio, tmp_path):
    db.remove(NAME)
    writers = [opledger.connect(shutil.copy(db.path, tmp_path / f"{n}.duckdb")) for n in range(3)]
    for number, own in enumerate(writers):
        own.label("base", {f"by{number}": 1})
        with warehouse.writing(own.path) as connection:  # as if each had ingested the capture
            connection.execute("UPDATE _runs SET ingested_at = to_timestamp(?)", [time.time()])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda own: SharedLake(minio).export(own), writers))
    lake = opledger.connect(minio)
    assert lake.sql("SELECT map_keys(labels) FROM runs").item().to_list()[1:4] == [
        "by0",
        "by1",
        "by2",
    ]

    for claimant in (b"first", b"second"):
        Folder(minio).write("claim", claimant)
    assert Folder(minio).read("claim") == b"first"
    lake.remove("base")
    assert SharedLake(minio).export(writers[0]) == {"removed": 1}
