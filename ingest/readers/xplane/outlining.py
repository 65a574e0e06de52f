"""Looks into an xplane without decoding its events."""

import re
from collections.abc import Iterable

from ..outline import Outline

_DURATION_TAG = b"\x18"
_LONGEST_FIELD = 11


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


def has_most(pieces: Iterable[bytes | memoryview], durations_ps: set[int]) -> bool:
    """Whether over half are some event's. A viewer adds slices of its own to the JSON."""
    wanted = b"|".join(re.escape(_varint(each)) for each in durations_ps)
    pattern, found, before = re.compile(b"%s(?:%s)" % (_DURATION_TAG, wanted)), set[bytes](), b""
    for piece in pieces:
        found.update(pattern.findall(before := before[-_LONGEST_FIELD:] + piece))
        if 2 * len(found) > len(durations_ps):
            return True
    return False


def _varint(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
    )
