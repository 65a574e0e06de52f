"""Mutated xplanes through the decoder, uncompiled and compiled.

Uncompiled, every index is checked by Python, so a read out of bounds raises IndexError. The
compiled code must then give the same rows. Set FUZZ_CASES for a long run.
"""

import os
import random
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import opledger
from opledger.ingest.readers.files import CaptureFile
from opledger.ingest.readers.formats import FORMATS
from opledger.ingest.readers.xplane import native
from opledger.ingest.readers.xplane.reader import HostReader
from opledger.ingest.stage import Stage
from support.workloads import gpu_executions, tpu_executions
from support.xspace import UInt, cpu, event, host, op

pytestmark = pytest.mark.slow

CASES = int(os.environ.get("FUZZ_CASES", "400"))
BODY = [("fusion.1", "jit(f)/mlp/dot_general", 5), ("all-reduce", "jit(f)/psum", 3)]
SEEDS = [
    trace.message().SerializeToString()
    for trace in (
        tpu_executions([BODY] * 3, annotated=True),
        gpu_executions([BODY] * 3, annotated=True),
        cpu(op("while", 0, 9), op("dot", 1, 5, inside="while"))
        + host(event("a:B", 0, 1, x=0.5, y=-1, z=UInt(2**64 - 1), s="text", b=b"\0")),
    )
]


def mutated(rng):
    data = bytearray(rng.choice(SEEDS))
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data))
        piece = rng.choice(
            [
                rng.randbytes(1),
                bytes([data[at] ^ 1 << rng.randrange(8)]),
                b"\0",
                b"\xff" * 9 + b"\1",
            ]
        )
        data[at : at + (len(piece) if rng.random() < 0.95 else rng.randrange(20))] = piece
    return bytes(data)


class Recorder(Stage):
    """Keeps what a reader adds, without a database."""

    def __init__(self):
        self._counts, self._shared_ids, self.added = Counter(), defaultdict(dict), []
        self.run_id = "fuzzed"

    def add_lists(self, table, columns):
        self.added.append((table, repr(sorted(columns.items()))))

    def delete_rows(self, *what):
        self.added.append(what)

    def add_columns(self, table, columns):
        self.added.append(
            (table, repr({name: values.tolist() for name, values in columns.items()}))
        )

    add_buffers = add_columns


def decoded(data):
    stage = Recorder()
    try:
        reader = HostReader(stage, CaptureFile(Path("x"), FORMATS[0], "x"))
        reader.read_space(np.frombuffer(data, np.uint8), lambda _: None)
    except opledger.CaptureError as error:
        return str(error)
    return stage.added


def test_the_decoder_stays_in_bounds_and_agrees_with_its_compiled_self(monkeypatch):
    native.runner.prepare(1 << 30)
    rng, refused = random.Random(1), 0
    for _ in range(CASES):
        data = mutated(rng)
        with monkeypatch.context() as uncompiled:
            uncompiled.setattr(native.runner, "_compiled", {"nothing": None})
            checked = decoded(data)
        assert decoded(data) == checked
        refused += isinstance(checked, str)
    assert CASES / 10 < refused < CASES * 9 / 10


@pytest.mark.parametrize("seed", range(max(1, CASES // 4000)))
def test_what_decodes_is_stored_or_refused_in_words(db, tmp_path, seed):
    rng, stored = random.Random(seed), []
    for _ in range(25):
        (tmp_path / "x.xplane.pb").write_bytes(mutated(rng))
        with suppress(opledger.CaptureError):
            stored += db.ingest(tmp_path / "x.xplane.pb")
    assert len(set(stored)) == len(db.runs()) > 0
    assert db.sql("SELECT min(self_time_us) FROM framework_op_stats").item() >= 0
