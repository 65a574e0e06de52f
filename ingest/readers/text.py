"""The one place where a file's bytes become text."""

import re
from collections.abc import Iterator

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
# The library's measure of mess is made for prose. This lets JSON and CSV pass, but not the NULs
# that UTF-16 shows in any other encoding.
_MOST_MESS = 2.0
_PIECE_BYTES = 1 << 20
_JSON_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


def decode(data: bytes) -> str:
    """Without a byte order mark. It is empty if the bytes are no text."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        data, threshold=_MOST_MESS, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # They come best first, but what is valid UTF-8 is never meant as anything else.
    return str(max(readings, key=lambda each: "utf_8" in each.could_be_from_charset, default=""))


def pieces(chunks: Iterator[bytes]) -> Iterator[str]:
    """The text of a file too large to hold, in pieces long enough to tell their encoding."""
    waiting = bytearray()
    for chunk in chunks:
        waiting += chunk
        while len(waiting) >= 2 * _PIECE_BYTES:
            piece = bytes(waiting[:_PIECE_BYTES])
            piece = whole_characters(piece) or piece
            del waiting[: len(piece)]
            yield decode(piece)
    yield decode(bytes(waiting))


def whole_characters(data: bytes) -> bytes:
    """Up to the last aligned pair of ASCII bytes, which ends a character in every encoding."""
    end = len(data) - len(data) % 2
    while end and not data[end - 2 : end].isascii():
        end -= 2
    return data[:end]


def without_half_characters(json_text: str) -> str:
    """A name that was cut short may end in half of an escaped pair, which becomes `?`."""
    return _JSON_ESCAPE.sub(lambda escape: r"\u003f" if escape[1] else escape[0], json_text)
