"""Where captures come from: folders, archives, servers, and a folder being written."""

import gzip
import io
import json
import signal
import subprocess
import sys
import tarfile
import zipfile
from urllib.request import Request, urlopen

import pytest

import opledger
from opledger.ingest import limits
from opledger.ingest.find.joining import Joining
from opledger.ingest.load.watching import Watcher
from opledger.sql.store.runs import Description
from support import jobs, reports
from support.browser import free_port
from support.xspace import op, tpu, write_capture

RUN = "plugins/profile/2026_01_01_10_00_00"


def dot(end, hostname=""):
    return tpu(op("dot", 0, end)).but(hostname=hostname)


def content(end):
    return dot(end).message().SerializeToString()


def summary(db):
    return db.sql("SELECT name, host_count, busy_time_us FROM runs ORDER BY name").rows()


def test_files_are_known_by_content_and_gzip_makes_no_difference(db, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/download (1)").write_bytes(gzip.compress(content(10)))
    (tmp_path / "plain.json").write_bytes(content(10))
    assert [run.status for run in db.ingest([tmp_path / "logs", tmp_path / "plain.json"])] == [
        "added",
        "known",
    ]
    (tmp_path / "cut.xplane.pb.gz").write_bytes(gzip.compress(content(20))[:-12])
    with pytest.raises(opledger.CaptureError, match=r"cut\.xplane\.pb\.gz is truncated"):
        db.ingest(tmp_path / "cut.xplane.pb.gz")


def test_the_xplane_wins_over_its_json_whichever_comes_first(db, tmp_path):
    source, folder = write_capture(tmp_path / "source", dot(10)), tmp_path / "logs"
    named = [("process_name", "/device:TPU:0"), ("thread_name", "XLA Ops")]
    records = [{"ph": "M", "name": what, "args": {"name": name}} for what, name in named]
    records.append({"ph": "X", "name": "dot", "ts": 0, "dur": 10})
    trace = json.dumps({"traceEvents": [each | {"pid": 1, "tid": 1} for each in records]})
    (source / "host0.trace.json.gz").write_bytes(gzip.compress(trace.encode()))
    folder.mkdir()
    for name in ("host0.trace.json.gz", "perfetto_trace.json.gz"):
        (folder / name).write_bytes((source / "host0.trace.json.gz").read_bytes())
    (folder / "host0.xplane.pb").touch()
    (first,) = db.ingest(folder)
    assert db.sql("SELECT format FROM run_files").rows() == [("chrome",)]
    assert "empty_xplane" in db.sql("SELECT code FROM run_warnings")["code"]

    (folder / "host0.xplane.pb").write_bytes((source / "host0.xplane.pb").read_bytes())
    (updated,) = db.ingest(folder / "host0.xplane.pb")
    assert (updated, updated.status) == (first, "updated")
    for again in (folder, folder / "host0.trace.json.gz", source):
        assert [(run, run.status) for run in db.ingest(again)] == [(first, "known")]
    assert db.sql("SELECT format FROM run_files").rows() == [("xplane",)]
    assert len(db.sql("FROM run_warnings")) == 0


def test_hosts_in_neighbouring_folders_are_joined_on_request(db, tmp_path):
    for second, host, end in (("00", "a", 10), ("01", "b", 20), ("03", "a", 30), ("59", "b", 40)):
        write_capture(tmp_path / "logs" / (RUN[:-2] + second), dot(end, host))
    db.ingest(tmp_path / "logs", join_within_s=10)
    assert [row[1:] for row in summary(db)] == [(2, 30), (1, 30), (1, 40)]


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, data in members.items():
                packed.writestr(name, data)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as packed:
        link = tarfile.TarInfo("logs/link.xplane.pb")
        link.type, link.linkname = tarfile.SYMTYPE, str(path)
        packed.addfile(link)
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            packed.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.xz"])
def test_an_archive_is_read_like_its_folder_and_writes_nowhere_else(
    db, tmp_path, monkeypatch, name
):
    (scratch := tmp_path / "deep/scratch").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    members = {
        f"logs/{RUN}/a.xplane.pb": content(10),
        f"logs/{RUN}/b.xplane.pb.gz": gzip.compress(content(20)),
        f"logs/{RUN}/._a.xplane.pb": b"Finder's",
        "logs/notes.txt": b"hello",
        "../../../up/c.xplane.pb": content(5),
        f"{tmp_path}/absolute/d.xplane.pb": content(6),
    }
    db.ingest(archive(tmp_path / name, members))
    assert summary(db) == [("absolute", 1, 6), ("logs-2026_01_01_10_00_00", 2, 30), ("up", 1, 5)]
    assert list(tmp_path.rglob("*.pb")) == list(scratch.iterdir()) == []


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_damaged_archive_is_named(db, tmp_path, name):
    path = archive(tmp_path / name, {"logs/a.xplane.pb": jobs.content(jobs.gpu_job(steps=100))})
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(opledger.CaptureError, match=f"{name} cannot be unpacked"):
        db.ingest(path)


@pytest.mark.parametrize("harm", ["cut between", "cut header", "bad header", "bad checksum"])
def test_a_tar_never_loses_a_host_quietly(db, tmp_path, harm):
    whole = archive(tmp_path / "a.tar.gz", {"a.xplane.pb": content(10), "b.xplane.pb": content(20)})
    packed = whole.read_bytes()
    plain = gzip.decompress(packed)
    second = plain.index(b"b.xplane.pb")
    whole.write_bytes(
        {
            "cut between": plain[:second],
            "cut header": plain[: second + 100],
            "bad header": plain.replace(b"b.xplane.pb", b"c.xplane.pb"),
            "bad checksum": packed[:-8] + bytes(4) + packed[-4:],
        }[harm]
    )
    with pytest.raises(opledger.CaptureError, match="cannot be unpacked"):
        db.ingest(whole)


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.xplane.pb.gz"])
def test_a_bomb_is_refused(db, tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    bomb, path = content(10) + bytes(20 << 20), tmp_path / name
    if "xplane" in name:
        path.write_bytes(gzip.compress(bomb))
    else:
        archive(path, {"a.xplane.pb": bomb})
    with pytest.raises(opledger.CaptureError, match=f"{name} unpacks to over"):
        db.ingest(path)


def test_a_huge_file_is_refused_unread(db, tmp_path):
    with (tmp_path / "a.xplane.pb").open("wb") as sparse:
        sparse.write(content(10))
        sparse.truncate(limits.MAX_FILE_BYTES + (1 << 20))
    with pytest.raises(opledger.CaptureError, match="is too large"):
        db.ingest(tmp_path / "a.xplane.pb")


def test_an_archive_inside_an_archive_is_not_opened(db, tmp_path):
    inner = archive(tmp_path / "inner.zip", {"a.xplane.pb": content(10)})
    with pytest.raises(opledger.CaptureError, match="holds no profile"):
        db.ingest(archive(tmp_path / "outer.zip", {"inner.zip": inner.read_bytes()}))


def test_a_tree_is_read_from_s3(cli, db, s3):
    system, environment = s3
    system.pipe(f"bucket/logs/{RUN}/a.xplane.pb", content(10))
    system.pipe(f"bucket/logs/{RUN}/b.pb", content(20))
    system.pipe("bucket/logs/config.json", b"{}")
    cli("ingest", "s3://bucket/logs", env=environment)
    assert summary(db) == [("logs-2026_01_01_10_00_00", 2, 30)]
    assert (
        "s3://bucket/none does not exist"
        in cli("ingest", "s3://bucket/none", env=environment, status=2).stderr
    )


@pytest.mark.slow
def test_a_tree_is_read_from_google_cloud_storage(cli, db):
    from gcp_storage_emulator.server import create_server

    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    environment = {
        "STORAGE_EMULATOR_HOST": endpoint,
        # With these, gcsfs asks no metadata server or other service of Google's.
        "FSSPEC_GS_TOKEN": "anon",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "NO_GCE_CHECK": "true",
        "DO_NOT_TRACK": "1",
    }
    with create_server("127.0.0.1", port, in_memory=True, default_bucket="bucket"):
        for name, time in (("a.xplane.pb", 10), ("b.pb", 20)):
            upload = (
                f"{endpoint}/upload/storage/v1/b/bucket/o?uploadType=media&name=logs/{RUN}/{name}"
            )
            urlopen(
                Request(upload, content(time), {"Content-Type": "application/octet-stream"})
            ).close()
        cli("ingest", "gs://bucket/logs", env=environment)
        missing = cli("ingest", "gs://bucket/none", env=environment, status=2)
    assert summary(db) == [("logs-2026_01_01_10_00_00", 2, 30)]
    assert "gs://bucket/none does not exist" in missing.stderr


def test_a_file_is_read_from_a_web_server(cli, db, tmp_path):
    archive(tmp_path / "job.zip", {"a.xplane.pb": content(10)})
    port = free_port()
    command = [sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            cli("ingest", f"http://ann:secret@127.0.0.1:{port}/job.zip?signature=secret")
        finally:
            server.kill()
    assert summary(db) == [("job", 1, 10)]
    assert b"secret" not in db.path.read_bytes()


def test_a_missing_filesystem_names_its_package(db, monkeypatch):
    def missing(*_, **__):
        raise ImportError

    monkeypatch.setattr("fsspec.core.url_to_fs", missing)
    with pytest.raises(opledger.CaptureError, match="pip install gcsfs"):
        db.ingest("gs://bucket/logs")


def test_watching_waits_for_files_to_be_whole(db, tmp_path):
    watcher = Watcher(db.path, [str(tmp_path / "logs")], Description(model="gpt"), Joining())

    def poll(now):
        return [getattr(outcome, "status", str(outcome)) for outcome in watcher.poll(now)]

    assert poll(0) == []
    (folder := tmp_path / "logs" / RUN).mkdir(parents=True)
    (folder / "a.xplane.pb").write_bytes(content(10)[:60])
    assert poll(1) == poll(2) == []
    (complaint,) = poll(5)
    assert "is truncated" in complaint
    assert poll(9) == []
    (folder / "a.xplane.pb").write_bytes(content(10))
    assert [poll(10), poll(14), poll(18)] == [[], ["added"], []]
    (folder / "b.xplane.pb").write_bytes(content(20))
    assert [poll(20), poll(24)] == [[], ["updated"]]
    assert summary(db) == [("logs-2026_01_01_10_00_00", 2, 30)]


def test_watching_passes_over_xprofs_tables_of_a_capture(db, capture):
    folder = capture(dot(10))
    (folder / "tables").mkdir()
    (folder / "tables/framework_op_stats.csv").write_text(reports.XPROF)
    watcher = Watcher(db.path, [str(folder)], Description(), Joining())
    assert len([*watcher.poll(0), *watcher.poll(5)]) == 1


@pytest.mark.slow
def test_the_watch_command_runs_until_interrupted(db, tmp_path):
    command = [
        sys.executable,
        "-m",
        "opledger",
        "ingest",
        "--watch",
        tmp_path / "logs",
        "--db",
        db.path,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watching:
        try:
            assert watching.stderr.readline().startswith("Watching")
            write_capture(tmp_path / "logs/first", dot(10))
            assert watching.stderr.readline().startswith("Stored first")
        finally:
            watching.send_signal(signal.SIGINT)
    assert (watching.returncode, summary(db)) == (0, [("first", 1, 10)])
