"""The xplane decoder, compiled and not."""

import struct
import sys
from importlib.metadata import version
from unittest.mock import Mock

import numpy as np
import pytest
from llvmlite import binding

from opledger.ingest.readers.xplane import decoding, native, wire
from opledger.ingest.readers.xplane.hlo_schema import message_class
from support.xspace import event, host

EVENTS = 25_000


@pytest.mark.slow
@pytest.mark.parametrize(("disabled", "cached"), [("1", 0), ("0", 1)])
def test_a_large_capture_is_read_with_or_without_numbas_jit(
    cli, db, capture, tmp_path, disabled, cached
):
    stats = ({"count": n} if n % 2 else {"share": n + 0.5} for n in range(EVENTS))
    folder = capture(host(*(event("e", n, n + 1, **each) for n, each in enumerate(stats))))
    assert sum(file.stat().st_size for file in folder.rglob("*.pb")) > 500_000
    cache = tmp_path / "cache"
    cli("ingest", folder, env={"NUMBA_DISABLE_JIT": disabled, "XDG_CACHE_HOME": str(cache)})
    stored = db.sql("SELECT stats['count'], stats['share'] FROM events ORDER BY event_id").rows()
    assert stored == [(str(n), None) if n % 2 else (None, f"{n}.5") for n in range(EVENTS)]
    assert len(list(cache.rglob("*.o"))) == cached


def _decoder_files(monkeypatch, folder):
    """Has a new runner decode, as a new process would. Returns what it has cached."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    runner = native._Runner()
    runner.prepare(10**6)
    monkeypatch.setattr(wire, "runner", runner)
    data = np.frombuffer(b"\x08\x96\x01", np.uint8)
    assert wire.Messages.scan(data, np.array([[0, 3]])).integers(1).tolist() == [150]
    return sorted(folder.rglob("*.o"))


@pytest.fixture(scope="module")
def code():
    return native._compile()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF file")
def test_the_machine_code_has_no_undefined_symbols(code):
    sections = binding.ObjectFileRef.from_data(code).sections()
    (table,) = (each.data() for each in sections if each.name() == b".symtab")
    in_sections = [section for name, section in struct.iter_unpack("<I2xH16x", table) if name]
    assert len(in_sections) >= len(decoding.ENTRY_POINTS)
    assert all(in_sections)


@pytest.mark.slow
def test_another_numba_compiles_anew(monkeypatch, tmp_path, code):
    monkeypatch.setattr(native, "_compile", lambda: code)
    assert len(_decoder_files(monkeypatch, tmp_path)) == 1
    assert len(_decoder_files(monkeypatch, tmp_path)) == 1
    monkeypatch.setattr(native, "version", lambda name: "9" if name == "numba" else version(name))
    assert len(_decoder_files(monkeypatch, tmp_path)) == 2


@pytest.mark.parametrize("fault", ["no engine", "no functions"])
def test_code_that_cannot_be_loaded_gives_way_to_python(monkeypatch, tmp_path, caplog, fault):
    empty = native._target_machine().emit_object(binding.parse_assembly(""))
    monkeypatch.setattr(native, "_compile", lambda: empty)
    if fault == "no engine":
        monkeypatch.setattr(binding, "create_mcjit_compiler", Mock(side_effect=OSError("denied")))
    _decoder_files(monkeypatch, tmp_path)
    assert "runs as plain Python" in caplog.text


@pytest.mark.parametrize("lists", [[[]], [[], [0, 127, 128, 300], [], [2**40, -1], [5]]])
def test_packed_integers_are_read_as_protobuf_wrote_them(lists):
    messages = [message_class("Sequence")(ids=each).SerializeToString() for each in lists]
    bounds = np.cumsum([0, *map(len, messages)])
    data = np.frombuffer(b"".join(messages) + b"\0", np.uint8)
    found = wire.Messages.scan(data, np.column_stack([bounds[:-1], bounds[1:]]))
    assert found.integer_lists(1).tolist() == lists
