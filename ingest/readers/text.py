"""The one place where a file's bytes become text."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain

_JSON_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_ENCODING_SNIFF_BYTES = 4


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """What Excel saves is valid UTF-8 but for single bytes."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(__name__, _as_windows_1252)


def decode(data: bytes) -> str:
    """Without a byte order mark."""
    return "".join(pieces(iter([data])))


def pieces(chunks: Iterator[bytes]) -> Iterator[str]:
    """The text of a file too large to hold."""
    start = b""
    while len(start) < _ENCODING_SNIFF_BYTES and (chunk := next(chunks, b"")):
        start += chunk
    return codecs.iterdecode(chain([start], chunks), json.detect_encoding(start), __name__)


def without_half_characters(json_text: str) -> str:
    """A name that was cut short may end in half of an escaped pair, which becomes `?`."""
    return _JSON_ESCAPE.sub(lambda escape: r"\u003f" if escape[1] else escape[0], json_text)
