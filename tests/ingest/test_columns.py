"""Flat buffers reach a stage's tables as the values that they stand for."""

import numpy as np
import pytest

from opledger.ingest.columns import Texts, column_of
from opledger.ingest.readers.xplane import wire
from opledger.ingest.readers.xplane.stats import stat_maps
from opledger.ingest.stage import Stage
from support.xspace import XSpace


def stored(table, *parts):
    with Stage() as stage:
        for columns in parts:
            stage.add_buffers(table, columns)
        stage.flush()
        listed = ", ".join(parts[0])
        return stage.connection.execute(f"SELECT {listed} FROM {table} ORDER BY 1").fetchall()


def test_values_of_each_type_arrive_with_their_nulls():
    columns = {
        "position": [0, 1, 2],
        "name": ["fusion", None, "größe\0"],
        "detail": [None, None, None],
        "shape": ["", "", ""],
        "is_entry": [True, None, False],
        "stated_flops": [None, 1.5, 0.0],
        "operand_ids": [[], None, [2**62, -1]],
        "called_computation_ids": [[], [], []],
        "window_dimensions": [[[1, 2], []], None, [[3]]],
    }
    rows = list(zip(*columns.values(), strict=True))
    whole = {name: column_of(values) for name, values in columns.items()}
    assert stored("_hlo_instructions", whole) == rows
    # A column that is all NULL has another type than one that is not.
    singly = [{k: column_of([v]) for k, v in zip(columns, row, strict=True)} for row in rows]
    assert stored("_hlo_instructions", *singly) == rows


@pytest.mark.parametrize("texts", [[b"plain", b""], ["é".encode(), b"a\xc3", b"\xa9\xff"]])
def test_each_text_is_mended_by_itself(texts):
    bounds = np.cumsum([0, *map(len, texts)])
    data = np.frombuffer(b"".join(texts), np.uint8)
    found = wire.texts_at(data, np.column_stack([bounds[:-1], bounds[1:]]))
    assert found.tolist() == [each.decode(errors="replace") for each in texts]


def test_a_stat_that_comes_twice_keeps_its_last_value():
    stats = [
        {"metadata_id": 1, "str_value": "first"},
        {"metadata_id": 2, "double_value": 0.5},
        {"metadata_id": 3, "uint64_value": 2**64 - 1},
        {"metadata_id": 4, "bytes_value": b"\x01\xff"},
        {"metadata_id": 9, "ref_value": 2},
    ]
    data = np.frombuffer(XSpace(planes=[{"stats": stats}, {}]).SerializeToString(), np.uint8)
    space = wire.Messages.scan(data, np.array([[0, len(data)]]))
    planes = wire.Messages.scan(data, space.repeated(1)[1])
    maps = stat_maps(planes, 6, {1: "twice", 2: "half", 3: "twice", 4: "blob"})
    expected = {"twice": str(2**64 - 1), "half": "0.5", "blob": "01ff", "stat_9": "half"}
    columns = {"name": Texts.of(["a", "b"]), "stats": maps}
    assert stored("_event_names", columns) == [("a", expected), ("b", {})]
    assert list(maps.tolist()[0]) == list(expected)
