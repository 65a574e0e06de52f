"""Decodes the stats that are stored once, as text: of planes, event names and event kinds."""

import numpy as np

from ...columns import Flags, Maps, Texts, offsets_of
from . import decoding
from .wire import Bytes, Ints, Messages, distinct, pairs, taken, texts_at

HLO_STATS = ("Hlo Proto", "HLO Proto")

_NUMBERS = (
    (decoding.DOUBLE, decoding.FIXED64, np.float64),
    (decoding.UINT64, decoding.VARINT, np.uint64),
    (decoding.INT64, decoding.VARINT, np.int64),
)


def stat_maps(messages: Messages, field: int, names: dict[int, str]) -> Maps:
    """Each message's stats by name. An HLO proto's value is left empty."""
    owners, spans = messages.repeated(field)
    if not len(spans):
        return Maps(np.zeros(messages.count + 1, np.int64), Texts.of([]), Texts.of([]))
    stats = Messages.scan(messages.data, spans)
    keys, key_of = _keys(stats, names)
    values, value_of = _values(stats, names, np.array([key in HLO_STATS for key in keys])[key_of])
    # As in a dict, a key that comes again keeps its place and takes the new value.
    entries = owners * len(keys) + key_of
    order = np.argsort(entries, kind="stable")
    is_new = np.append(True, np.diff(entries[order]) > 0)
    firsts, lasts = order[is_new], order[np.roll(is_new, -1)]
    kept = lasts[np.argsort(firsts, kind="stable")]
    sizes = np.bincount(owners[kept], minlength=messages.count)
    return Maps(
        offsets_of(sizes), taken(Texts.of(keys), key_of[kept]), taken(values, value_of[kept])
    )


def hlo_protos(messages: Messages, field: int, names: dict[int, str]) -> dict[int, Bytes]:
    """By the number of the message that has it."""
    owners, spans = messages.repeated(field)
    stats = Messages.scan(messages.data, spans)
    stat_ids = stats.integers(1).tolist()
    return {
        int(owners[stat]): stats.data[start:end]
        for stat, _, _, start, end in stats.rows(decoding.BLOB).tolist()
        if names.get(stat_ids[stat]) in HLO_STATS
    }


def _keys(stats: Messages, names: dict[int, str]) -> tuple[list[str], Ints]:
    """The distinct names, and each stat's place among them."""
    stat_ids, id_of = np.unique(stats.integers(1), return_inverse=True)
    keys, place_of_id = distinct(names.get(each) or f"stat_{each}" for each in stat_ids.tolist())
    return keys, place_of_id[id_of]


def _values(stats: Messages, names: dict[int, str], is_hlo: Flags) -> tuple[Texts, Ints]:
    """Texts, and each stat's place among them. A number is spelled once, however many have it."""
    spelled, place_of = [""], np.zeros(stats.count, np.int64)
    for number, wire_type, dtype in (*_NUMBERS, (decoding.REFERENCE, decoding.VARINT, None)):
        if not len(rows := stats.rows(number, wire_type)):
            continue
        bits, which = np.unique(rows[:, decoding.VALUE], return_inverse=True)
        place_of[rows[:, decoding.OWNER]] = len(spelled) + which
        if dtype:
            spelled += map(str, bits.view(dtype).tolist())
        else:
            spelled += (names.get(stat_id, "") for stat_id in bits.tolist())
    blobs, view = stats.rows(decoding.BLOB), stats.data.data
    blobs = blobs[~is_hlo[blobs[:, decoding.OWNER]]]
    spelled += [view[start:end].hex() for start, end in pairs(blobs[:, decoding.VALUE :])]
    strings = stats.rows(decoding.STRING)
    place_of[strings[:, decoding.OWNER]] = len(spelled) + np.arange(len(strings))
    place_of[blobs[:, decoding.OWNER]] = len(spelled) - len(blobs) + np.arange(len(blobs))
    first, second = Texts.of(spelled), texts_at(stats.data, strings[:, decoding.VALUE :])
    offsets = np.append(first.offsets[:-1], second.offsets + first.offsets[-1])
    return Texts(offsets, np.append(first.data, second.data)), place_of
