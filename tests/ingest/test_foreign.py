"""Other tools' files that are known, and not read."""

import sqlite3
from contextlib import closing

import pytest

from opledger import CaptureError
from support.xspace import op, tpu, write_capture

MARKER = bytes.fromhex("82477a76b28d42ba81dc33326d57a079")
ONNX = b'[\n{"cat" : "Session","pid" :3,"tid" :3,"dur" :9,"ts" :1,"ph" : "X","name" :"model_run"}]'
FILES = {
    "a.ncu-rep": (b"NVR\0\x04\0\0\0", "Nsight Compute.*ncu --import"),
    "profile.json": (b'[\n  { "count" : 9 }\n, { "name" : "a", "timeMs" : 1 }]', "trtexec.*nsys"),
    "times.json": (b'[\n  { "startEnqMs" : 1, "endEnqMs" : 2 }]', "trtexec.*nsys"),
    "onnxruntime_profile.json": (ONNX, "ONNX Runtime.*nsys"),
    "trace": (b"\n\x13\xa2\x02\x10" + MARKER, "Perfetto's protobuf.*rocpd"),
    "a.pftrace": (b"\n\x02\x50\x01", "Perfetto's protobuf.*rocpd"),
    "trace.rpd": ("rocpd_op", "rocmProfileData.*rocprofv3"),
    "mlflow.sqlite": ("metrics", "a SQLite database, but neither"),
}


def write(folder, name):
    content, _ = FILES[name]
    if isinstance(content, bytes):
        (folder / name).write_bytes(content)
    else:
        with closing(sqlite3.connect(folder / name)) as connection:
            connection.execute(f"CREATE TABLE {content} (id)")
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_the_refusal_names_the_tool_and_a_way_forward(db, tmp_path, name):
    (folder := tmp_path / "logs").mkdir()
    for given in (write(folder, name), folder):
        with pytest.raises(CaptureError, match=f"{name} is .*{FILES[name][1]}"):
            db.ingest(given)


def test_beside_a_capture_they_are_passed_over(db, tmp_path):
    folder = write_capture(tmp_path / "logs", tpu(op("dot", 0, 10)))
    for name in FILES:
        write(folder, name)
    assert len(db.ingest(folder)) == 1
