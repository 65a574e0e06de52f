"""A lake's index changes no answer, whatever happens to its writers. And runs can be deleted."""

import shutil
import time

import pytest

import opledger
from opledger.sql.engine.errors import WarehouseError
from opledger.sql.lake import compacting, index
from opledger.sql.lake.folder import Folder
from opledger.sql.lake.manifests import Lake
from support.histories import add_runs
from support.lakes import export, indexed_lake
from support.released import unpack_lake

OPS = "SELECT name, op_name, self_time_us FROM op_stats JOIN runs USING (run_id) ORDER BY ALL"


@pytest.fixture
def db(sample):
    """The runs base, slower and gpu."""
    return sample


@pytest.fixture
def lake(db, tmp_path):
    """The same, indexed."""
    return indexed_lake(db, tmp_path / "lake")


def names(lake):
    return sorted(lake.runs()["name"])


def test_a_first_release_lake_gives_the_same_rows_once_indexed(tmp_path, cli):
    old = opledger.connect(unpack_lake(1, tmp_path / "old"))
    before = old.sql(OPS).rows(), old.runs().rows(), old.diff("base", "slower").rows.rows()
    assert "3 run(s) in the index" in cli("lake", "compact", old.path).stderr
    assert (
        old.sql(OPS).rows(),
        old.runs().rows(),
        old.diff("base", "slower").rows.rows(),
    ) == before


def test_a_command_on_two_runs_opens_no_file_of_another(db, lake):
    gpu = db.run("gpu").run_id
    shutil.rmtree(lake.path / "manifest")
    for folder in lake.path.glob(f"data/*/run_id={gpu}"):
        shutil.rmtree(folder)
    assert names(lake) == ["base", "gpu", "slower"]
    assert lake.ops("base").rows() == db.ops("base").rows()
    assert lake.diff("base", "slower").rows.rows() == db.diff("base", "slower").rows.rows()
    assert lake.compare("base", "slower").rows.rows() == db.compare("base", "slower").rows.rows()


def test_changes_since_the_index_are_seen(db, lake):
    db.label("base", name="renamed")
    db.rebuild("slower")
    add_runs(db, [100])
    export(db, lake)
    assert len(index.editions(Folder(str(lake.path)))) == 1
    assert lake.sql(OPS).rows() == db.sql(OPS).rows()
    assert lake.ops("slower", by="class").rows() == db.ops("slower", by="class").rows()


def test_writers_keep_the_index_up(db, lake):
    add_runs(db, [100] * 17)
    export(db, lake)
    snapshot = Lake(str(lake.path)).snapshot()
    assert (snapshot.edition, snapshot.manifests, snapshot.notes) == (2, {}, [])
    assert lake.sql(OPS).rows() == db.sql(OPS).rows()


def test_a_change_is_seen_though_compaction_overtook_it_and_its_writer_died(db, lake, monkeypatch):
    write = Folder.write

    def interrupted(folder, name, *arguments, **options):
        if name.startswith("manifest/"):
            compacting.compact(Lake(folder.location))
        if name.endswith(".done"):
            raise KeyboardInterrupt
        write(folder, name, *arguments, **options)

    add_runs(db, [100])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "write", interrupted)
        export(db, lake)
    assert names(lake) == ["base", "gpu", "r3", "slower"]


def test_of_two_compactions_at_once_one_leaves_no_trace(db, lake):
    slow = Lake(str(lake.path)).snapshot()
    add_runs(db, [100])
    export(db, lake)
    compacting.compact(Lake(str(lake.path)))
    assert not compacting._write_index(Lake(str(lake.path)), slow)
    assert len(list(lake.path.glob("data/index/*"))) == 2
    assert "r3" in names(lake)


def test_an_old_index_goes_once_no_reader_can_need_it(lake, monkeypatch):
    compacting.compact(Lake(str(lake.path)))
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    compacting.compact(Lake(str(lake.path)))
    assert index.editions(Folder(str(lake.path))) == [2, 3]
    assert len(list(lake.path.glob("data/index/*"))) == 2


def test_a_damaged_index_loses_nothing(db, lake):
    next(lake.path.glob("data/index/*/runs.parquet")).write_bytes(b"broken")
    with pytest.raises(WarehouseError, match="lake compact"):
        lake.runs()
    compacting.compact(Lake(str(lake.path)))
    max(lake.path.glob("index/*")).write_text("{")
    assert lake.sql(OPS).rows() == db.sql(OPS).rows()


@pytest.mark.parametrize("table", ["runs", "summaries", "listed"])
def test_damage_inside_an_index_file_names_the_remedy(lake, cli, table):
    file = next(lake.path.glob(f"data/index/*/{table}.parquet"))
    file.write_bytes(b"PAR1" + b"\xff" * 400 + file.read_bytes()[404:])
    assert "opledger lake compact" in cli("show", "base", "--db", lake.path, status=2).stderr
    cli("lake", "compact", lake.path)
    assert lake.ops("base").height


def test_a_deleted_run_leaves_no_files_and_frees_its_name(db, lake, cli):
    run = db.run("slower")
    assert "Nothing was changed" in cli("lake", "rm", lake.path, "slower", status=2).stderr
    cli("lake", "rm", lake.path, "slower", "--yes")
    assert names(lake) == ["base", "gpu"]
    assert lake.sql("SELECT count(DISTINCT run_id) FROM events").item() == 2
    assert not [path for path in lake.path.glob("[dmu]*/**/*") if run.run_id in path.name]
    assert export(db, lake, "slower")["added"] == 1
    assert lake.sql(OPS).rows() == db.sql(OPS).rows()


@pytest.mark.slow
def test_an_index_and_a_deletion_on_s3(db, s3, cli):
    url, env = "s3://bucket/lake", s3[1]
    cli("lake", "export", url, env=env)
    cli("lake", "compact", url, env=env)
    cli("rm", "gpu", "--yes", "--db", url, env=env)
    assert "gpu" not in cli("runs", "--db", url, env=env).stdout
    assert "+20.0%" in cli("diff", "base", "slower", "--db", url, env=env).stdout
