"""Looks into an xplane without decoding its events."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ..event_columns import MAX_TIME_PS
from ..outline import Outline

# An event's offset from its line's start, and then its duration.
_TIMES = rb"\x10([\x80-\xff]{0,9}[\x00-\x7f])\x18(%s)"


def outline_of(
    planes: dict[str, dict[str, str]], host: str | None, start_ns: int | None
) -> Outline:
    """`planes` has each plane's stats by its name."""
    stats = {key: value for each in planes.values() for key, value in each.items()}
    stop_ns = stats.get("profile_stop_time", "")
    is_closed = start_ns and re.fullmatch(r"\d{1,19}", stop_ns, re.ASCII)
    kinds = (re.match(r"/device:([TG]PU):", name) for name in planes)
    return Outline(
        platform=next((kind[1] for kind in kinds if kind), None),
        host=host,
        start_s=start_ns / 1e9 if start_ns else None,
        length_s=max(int(stop_ns) - start_ns, 0) / 1e9 if start_ns and is_closed else 0,
    )


def has_most_slices(
    spaces: Iterable[tuple[memoryview, set[int]]], starts_ps: dict[int, int]
) -> bool:
    """Whether over half of some slices are events, as a viewer may add slices of its own.

    Each space comes with its lines' starts in ns, and `starts_ps` maps each slice's duration to its
    start. A duration alone proves nothing: a long capture has most short ones by chance.
    """
    wanted = {_varint(duration): start for duration, start in starts_ps.items()}
    pattern = re.compile(_TIMES % b"|".join(map(re.escape, wanted)))
    found = defaultdict[int, set[bytes]](set)
    for space, lines_ns in spaces:
        for times in pattern.finditer(space):
            early_ns = round((_number(times[1]) - wanted[times[2]]) / 1000)
            for origin_ns in (line_ns + early_ns for line_ns in lines_ns):
                # Older profilers give lines absolute times, and do not say where the JSON's begin.
                if origin_ns == 0 or origin_ns > MAX_TIME_PS // 1000:
                    found[origin_ns].add(times[2])
                    if 2 * len(found[origin_ns]) > len(wanted):
                        return True
    return False


def _number(varint: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )
