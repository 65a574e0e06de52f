"""Every text format reads the same in every documented encoding."""

import gzip
import json
import os
import sys
import zipfile

import pytest

import opledger
from opledger.ingest.readers import text
from support import reports
from support.xspace import op, tpu

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
NAME = "größe – 5 €"  # noqa: RUF001 (Latin-1 has neither the dash nor the sign)
MARK = {"ph": "X", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
NOTES = {"notes": ["a long preamble"] * 200_000}


def trace(name, **before):
    return json.dumps(before | {"traceEvents": [MARK | {"name": name}]}, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_table_and_a_trace_agree_on_a_name(db, tmp_path, encoding):
    (tmp_path / "r.csv").write_text(f"Name,Duration (us)\n{NAME},5\n", encoding)
    (tmp_path / "t.json").write_text(trace(NAME), encoding)
    db.ingest(tmp_path / "r.csv")
    assert db.ops(idle=False)["op_name"].to_list() == [NAME]
    db.ingest(tmp_path / "t.json")
    assert db.sql("SELECT name FROM events").item() == NAME


@pytest.mark.parametrize("name", ["3×3", "µ", "é", "层/注意力", "Ã©", "😀"])
@pytest.mark.parametrize("encoding", ENCODINGS[:-1])
def test_unicode_is_never_taken_for_anything_else(name, encoding):
    for saved in (trace(name), f"Name,Duration (us)\n{name},5\n"):
        assert text.decode(saved.encode(encoding)) == saved


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_large_file_is_whole_wherever_its_pieces_end(encoding):
    """Its first pieces are plain ASCII, which says nothing of the later ones."""
    saved = json.dumps(NOTES | {"names": [NAME] * 150_000}, ensure_ascii=False)
    data = saved.encode(encoding)
    pieces = list(text.pieces(data[at : at + 99_991] for at in range(0, len(data), 99_991)))
    assert len(pieces) > 3
    assert "".join(pieces) == saved


@pytest.mark.parametrize("place", [0, 1500, 30_000])
def test_a_byte_that_is_not_utf_8_spoils_only_itself(db, tmp_path, place):
    names = ["层/größe"] * 30_000
    names.insert(place, "a#b")
    trace = json.dumps([MARK | {"name": name} for name in names], ensure_ascii=False)
    (tmp_path / "t.json").write_bytes(trace.encode().replace(b"#", b"\x81"))
    db.ingest(tmp_path / "t.json")
    counts = dict(db.sql("SELECT name, count(*) FROM events GROUP BY name").rows())
    assert counts == {"层/größe": 30_000, "a\ufffdb": 1}


@pytest.mark.parametrize("given", ["logs", "logs/dump", "dump.gz", "dump.zip"])
def test_a_trace_is_found_whatever_comes_before_its_events(db, tmp_path, given):
    data = trace("late", **NOTES).encode()
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/dump").write_bytes(data)
    (tmp_path / "dump.gz").write_bytes(gzip.compress(data))
    with zipfile.ZipFile(tmp_path / "dump.zip", "w") as archive:
        archive.writestr("dump.json", data)
    db.ingest(tmp_path / given)
    assert db.sql("SELECT name FROM events").item() == "late"


def test_other_large_json_is_no_profile(db, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/config.json").write_text(json.dumps(NOTES))
    (tmp_path / "logs/metrics.jsonl").write_text('{"loss": 1.5}\n' * 20_000)
    with pytest.raises(opledger.CaptureError, match="holds no profile"):
        db.ingest(tmp_path / "logs")
    with pytest.raises(opledger.CaptureError, match=r"config\.json is not a profile"):
        db.ingest(tmp_path / "logs/config.json")


def test_half_a_character_becomes_a_question_mark(db, tmp_path):
    cut = "😀 \\ud83d \ud83d"
    (tmp_path / "t.json").write_text(json.dumps([MARK | {"name": cut, "args": {cut: cut}}] * 3))
    db.ingest(tmp_path / "t.json")
    whole = "😀 \\ud83d ?"
    assert db.sql("SELECT DISTINCT name, stats[name] FROM events").rows() == [(whole, whole)]
    (tmp_path / "r.json").write_text(reports.TVM_JSON.replace('"relu"', json.dumps(cut)))
    assert whole in db.ops(*db.ingest(tmp_path / "r.json"))["op_name"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf_8(db, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    tpu(op("dot", 0, 1)).write(tmp_path / name / f"{name}.xplane.pb")
    assert db.ingest(tmp_path / name)[0].name == "caf?"
    assert db.sql("SELECT DISTINCT host FROM events").item() == "caf?"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_other_names_that_are_not_utf_8_work_or_are_refused(db, capture, tmp_path, cli):
    (odd := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    good = capture(tpu(op("dot", 0, 1)))
    for words, env in [
        (["--name", odd.name], {}),
        (["--label", f"a={odd.name}"], {}),
        (["--db", odd / "ledger.duckdb"], {}),
        ([], {"TMPDIR": str(odd)}),
    ]:
        assert "is not UTF-8" in cli("ingest", good, *words, env=env, status=2).stderr
    assert list(odd.iterdir()) == []
    db.ingest(good, name="fine")
    cli("lake", "export", odd)
    assert "fine" in cli("runs", "--db", odd).stdout
