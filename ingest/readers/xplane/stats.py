"""Decodes the stats that are stored once, as text: of planes, event names and event kinds."""

import numpy as np

from . import kernels
from .wire import Ints, Messages, decode_strings

HLO_STATS = ("Hlo Proto", "HLO Proto")


def stat_maps(
    messages: Messages, field: int, names: dict[int, str]
) -> tuple[list[dict[str, str]], dict[int, bytes]]:
    """Each message's stats by name; and, apart, the HLO protos among them by message."""
    owners, spans = messages.repeated(field)
    maps: list[dict[str, str]] = [{} for _ in range(messages.count)]
    if not len(spans):
        return maps, {}
    stats = Messages.scan(messages.data, spans)
    keys = [names.get(stat_id) or f"stat_{stat_id}" for stat_id in stats.integers(1).tolist()]
    values = [""] * stats.count

    def fill(rows: Ints, texts: list[str]) -> None:
        for stat, text in zip(rows[:, kernels.OWNER].tolist(), texts, strict=True):
            values[stat] = text

    for number, wire_type, dtype in (
        (kernels.DOUBLE, kernels.FIXED64, np.float64),
        (kernels.UINT64, kernels.VARINT, np.uint64),
        (kernels.INT64, kernels.VARINT, np.int64),
    ):
        rows = stats.rows(number, wire_type)
        fill(rows, list(map(str, rows[:, kernels.VALUE].view(dtype).tolist())))
    rows = stats.rows(kernels.REFERENCE, kernels.VARINT)
    fill(rows, [names.get(stat_id, "") for stat_id in rows[:, kernels.VALUE].tolist()])
    rows = stats.rows(kernels.STRING)
    fill(rows, decode_strings(stats.data, rows[:, kernels.VALUE :]))

    protos = {}
    for stat, _, _, start, end in stats.rows(kernels.BLOB).tolist():
        blob = stats.data.data[start:end]
        if keys[stat] in HLO_STATS:
            protos[int(owners[stat])] = bytes(blob)
        else:
            values[stat] = blob.hex()

    for owner, key, value in zip(owners.tolist(), keys, values, strict=True):
        maps[owner][key] = value
    return maps, protos
