"""The loops that walk the wire format. They run as they are, or compiled by Numba.

Compiled, their arguments are bare pointers, so every read is checked against an `end` here.
Uncompiled they are memoryviews, which check again; the fuzz tests rely on that. Arithmetic stays
inside int64 so that both ways give the same answer.
"""

from typing import Any

# What an entry point returns.
DONE, FULL, BAD_VARINT, BAD_TAG, OVERRUN = range(5)

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5

# Slots of the state array, which carries a loop's position from one call to the next.
SPAN_COUNT, SPAN, POSITION, CAPACITY, ROWS, SKIPPED_FIELD = range(6)
STAT_COUNT, NUMBER_CAPACITY, NUMBERS, KINDS, ARENA_USED, SLOTS, STATE_SIZE = range(6, 13)

# Columns of scan_fields' output. A length-delimited field's VALUE is where its bytes start.
OWNER, NUMBER, WIRE_TYPE, VALUE, END, FIELD_COLUMNS = range(6)

# Columns of decode_events' output. Bit n of PRESENT says that column n has a value.
LINE, KIND, OFFSET, DURATION, PRESENT, OCCURRENCES, FIRST_STAT_COLUMN = range(7)

# Columns of decode_events' list of other numeric stats.
EVENT, STAT, VALUE_FIELD, BITS, NUMBER_COLUMNS = range(5)

# A stat's role is one of these, or the output column that it fills.
PART_OF_KIND, LISTED = 0, 1

# XStat's value fields.
DOUBLE, UINT64, INT64, STRING, BLOB, REFERENCE = range(2, 8)

# The kind table: SLOTS slots holding a kind + 1, then where each kind starts in the arena.
# SLOTS is a power of two, and more than there can be kinds.
MAX_KINDS = 1 << 16

_SIGN_BIT = -(1 << 63)


def read_varint(data: Any, position: int, end: int) -> tuple[int, int]:
    """The value and the position after it, which is -1 if the varint is malformed."""
    value = 0
    shift = 0
    while position < end:
        byte = data[position]
        position += 1
        if shift == 63:
            if byte > 1:
                break
            return (value | _SIGN_BIT if byte else value), position
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    return 0, -1


def read_field(data: Any, position: int, end: int) -> tuple[int, int, int]:
    """The tag, the value and the position after it. A negative tag is an error code."""
    tag = data[position] + 0
    position += 1
    if tag >= 0x80:
        tag, position = read_varint(data, position - 1, end)
        if position < 0:
            return -BAD_VARINT, 0, 0
    wire_type = tag & 7
    if tag < 8:
        return -BAD_TAG, 0, 0
    if wire_type == VARINT or wire_type == BYTES:  # noqa: SIM109 (a tuple compiles to a loop)
        if position < end and data[position] < 0x80:
            value = data[position] + 0
            position += 1
        else:
            value, position = read_varint(data, position, end)
            if position < 0:
                return -BAD_VARINT, 0, 0
        if wire_type == VARINT:
            return tag, value, position
        if value < 0 or value > end - position:
            return -OVERRUN, 0, 0
        return tag, position, position + value
    if wire_type != FIXED64 and wire_type != FIXED32:
        return -BAD_TAG, 0, 0
    size = 8 if wire_type == FIXED64 else 4
    if size > end - position:
        return -OVERRUN, 0, 0
    value = (data[position + size - 1] ^ 0x80) - 0x80
    while size > 1:
        size -= 1
        value = value * 256 + data[position + size - 1]
    return tag, value, position + (8 if wire_type == FIXED64 else 4)


def scan_fields(data: Any, state: Any, spans: Any, out: Any) -> int:
    """Lists the top-level fields of each message in `spans`, a flat list of starts and ends."""
    rows = 0
    while state[SPAN] < state[SPAN_COUNT]:
        span = state[SPAN]
        position = spans[2 * span] if state[POSITION] < 0 else state[POSITION]
        end = spans[2 * span + 1]
        while position < end:
            tag, value, after = read_field(data, position, end)
            if tag < 0 or rows == state[CAPACITY]:
                state[POSITION] = position
                state[ROWS] = rows
                return -tag if tag < 0 else FULL
            if tag >> 3 != state[SKIPPED_FIELD]:
                row = rows * FIELD_COLUMNS
                out[row + OWNER] = span
                out[row + NUMBER] = tag >> 3
                out[row + WIRE_TYPE] = tag & 7
                out[row + VALUE] = value
                out[row + END] = after
                rows += 1
            position = after
        state[SPAN] = span + 1
        state[POSITION] = -1
    state[ROWS] = rows
    return DONE


def find_stat(stat_ids: Any, count: int, stat_id: int) -> int:
    """The index of an id in a sorted list, or -1."""
    if 1 <= stat_id <= count and stat_ids[stat_id - 1] == stat_id:
        return stat_id - 1
    low, high = 0, count
    while low < high:
        middle = (low + high) >> 1
        if stat_ids[middle] < stat_id:
            low = middle + 1
        else:
            high = middle
    return low if low < count and stat_ids[low] == stat_id else -1


def digest_of(data: Any, position: int, end: int) -> int:
    digest = 0
    while position < end:
        word = data[position] + 0
        position += 1
        if position + 2 <= end:
            word |= data[position] << 8 | data[position + 1] << 16
            position += 2
        digest = (digest * 1000003 + word) & 0xFFFFFFFFFF
    return digest


def digest_spans(data: Any, state: Any, spans: Any, out: Any) -> int:
    for span in range(state[SPAN_COUNT]):
        out[span] = digest_of(data, spans[2 * span], spans[2 * span + 1])
    return DONE


def join_spans(data: Any, state: Any, spans: Any, out: Any) -> int:
    """Copies their bytes, one after another."""
    size = 0
    for span in range(state[SPAN_COUNT]):
        start = spans[2 * span]
        length = spans[2 * span + 1] - start
        for at in range(length):
            out[size + at] = data[start + at]
        size += length
    return DONE


def intern_kind(state: Any, arena: Any, key_end: int, kinds: Any) -> int:
    """The kind whose bytes were just written after the arena's used part."""
    start, slots = state[ARENA_USED], state[SLOTS]
    digest = digest_of(arena, start, key_end)
    slot = (((digest ^ (digest >> 20)) * 40503) >> 7) & (slots - 1)
    while kinds[slot]:
        kind: int = kinds[slot] - 1
        known = kinds[slots + kind]
        if kinds[slots + kind + 1] - known == key_end - start:
            at = 0
            while start + at < key_end and arena[known + at] == arena[start + at]:
                at += 1
            if start + at == key_end:
                return kind
        slot = (slot + 1) & (slots - 1)
    added: int = state[KINDS]
    kinds[slot] = added + 1
    kinds[slots + added + 1] = key_end
    state[KINDS] = added + 1
    state[ARENA_USED] = key_end
    return added


def read_stat(data: Any, position: int, end: int) -> tuple[int, int, int]:
    """A stat's value field if it is a number (else 0, or an error code below 0), id and bits."""
    value_field, stat_id, bits = 0, 0, 0
    while position < end:
        tag, value, position = read_field(data, position, end)
        if tag < 0:
            return tag, 0, 0
        if tag == 1 << 3:
            stat_id = value
        elif tag == INT64 << 3 or tag == UINT64 << 3 or tag == DOUBLE << 3 | FIXED64:
            value_field, bits = tag >> 3, value
    return value_field, stat_id, bits


def decode_events(
    data: Any, state: Any, spans: Any, out: Any, stats: Any, numbers: Any, kinds: Any, arena: Any
) -> int:
    """Decodes the events of the lines in `spans` into columns, until a buffer is full.

    `stats` holds the sorted stat ids and then their roles. An event's name and repeating stats are
    copied to `arena`, which must be as long as the lines, and interned as its kind.
    """
    capacity = state[CAPACITY]
    stat_count = state[STAT_COUNT]
    row = 0
    state[ROWS] = 0
    state[NUMBERS] = 0
    while state[SPAN] < state[SPAN_COUNT]:
        line = state[SPAN]
        position = spans[2 * line] if state[POSITION] < 0 else state[POSITION]
        line_end = spans[2 * line + 1]
        while position < line_end:
            state[POSITION] = position
            tag, at, position = read_field(data, position, line_end)
            if tag < 0:
                return -tag
            if tag != 4 << 3 | BYTES:
                continue
            if row == capacity or state[KINDS] == MAX_KINDS:
                return FULL
            listed = state[NUMBERS]
            key_end = state[ARENA_USED]
            offset, duration, present = 0, 0, 0
            while at < position:
                tag, value, after = read_field(data, at, position)
                role = LISTED
                if tag < 0:
                    return -tag
                if tag == 1 << 3:
                    role = PART_OF_KIND
                elif tag == 2 << 3:
                    offset = value
                elif tag == 3 << 3:
                    duration = value
                elif tag == 5 << 3:
                    out[OCCURRENCES * capacity + row] = value
                    present |= 1 << OCCURRENCES
                elif tag == 4 << 3 | BYTES:
                    value_field, stat_id, bits = read_stat(data, value, after)
                    if value_field < 0:
                        return -value_field
                    stat = find_stat(stats, stat_count, stat_id) if value_field else -1
                    role = stats[stat_count + stat] if stat >= 0 else PART_OF_KIND
                    if role > LISTED and value_field != DOUBLE:
                        out[role * capacity + row] = bits
                        present |= 1 << role
                    elif role != PART_OF_KIND:
                        if listed == state[NUMBER_CAPACITY]:
                            return FULL
                        numbers[listed * NUMBER_COLUMNS + EVENT] = row
                        numbers[listed * NUMBER_COLUMNS + STAT] = stat
                        numbers[listed * NUMBER_COLUMNS + VALUE_FIELD] = value_field
                        numbers[listed * NUMBER_COLUMNS + BITS] = bits
                        listed += 1
                if role == PART_OF_KIND:
                    while at < after:
                        arena[key_end] = data[at]
                        key_end += 1
                        at += 1
                at = after
            out[LINE * capacity + row] = line
            out[KIND * capacity + row] = intern_kind(state, arena, key_end, kinds)
            out[OFFSET * capacity + row] = offset
            out[DURATION * capacity + row] = duration
            out[PRESENT * capacity + row] = present
            row += 1
            state[ROWS] = row
            state[NUMBERS] = listed
        state[SPAN] = line + 1
        state[POSITION] = -1
    return DONE


HELPERS = (read_varint, read_field, find_stat, digest_of, intern_kind, read_stat)

# Each entry point's arguments: b points at bytes, q at int64s.
ENTRY_POINTS = {
    "scan_fields": "bqqq",
    "digest_spans": "bqqq",
    "join_spans": "bqqb",
    "decode_events": "bqqqqqqb",
}
