"""Streams the records of a trace's JSON, holding only a little of the text at a time."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import orjson

from ....sql.engine.errors import CaptureError
from ...limits import MAX_JSON_VALUE
from ..text import without_half_characters

MAX_NESTING = 100
TOO_DEEP = f"is nested too deeply: the limit is {MAX_NESTING} levels"

# A batch of this much text stays in the processor's cache until it has been used.
_PIECE_CHARACTERS = 1 << 16
_SPACE = re.compile(r"[ \t\r\n]*")
_LAST_GAP = re.compile(r".*(\})[ \t\r\n]*,[ \t\r\n]*\{", re.DOTALL)
# A number, keyword or escape that is cut in two fails no further than this from the cut.
_TOKEN_CHARACTERS = 16
_DECIMAL_COMMA = re.compile(r": *-?[\d.]+,\d$")
_LOCALE = (
    "a number has a decimal comma, which is not JSON. The profiler wrote it under a locale such "
    "as German. Capture again with LC_ALL=C"
)
_DECODER = json.JSONDecoder(strict=False)


def records(texts: Iterator[str], others: dict[str, Any] | None = None) -> Iterator[list[Any]]:
    """The items of the event list, in batches. Where `others` has a top-level key, it gets that
    key's value, which may come after the events."""
    scanner = _Scanner(texts)
    if scanner.take("["):
        yield from scanner.items(may_stay_open=True)
    else:
        scanner.expect("{")
        has_events = False
        while not scanner.take("}"):
            key = scanner.value()
            scanner.expect(":")
            if key == "traceEvents":
                has_events = True
                scanner.expect("[")
                yield from scanner.items(may_stay_open=False)
            elif others is not None and isinstance(key, str) and key in others:
                others[key] = scanner.value()
            else:
                scanner.value()
            if scanner.peek() != "}":
                scanner.expect(",")
        if not has_events:
            raise CaptureError("is not a trace: it has no traceEvents list")
    if scanner.peek():
        raise scanner.damaged("more text follows the trace")


def lists_in(texts: Iterator[str], depth: int) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The values at this depth, each after the keys and places that lead to it. The outermost
    lists are walked through, and any other comes in batches."""
    scanner = _Scanner(texts)

    def walk(path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if len(path) > 1 and scanner.take("["):
            yield from ((path, batch) for batch in scanner.items(may_stay_open=False))
        elif len(path) < depth and (opening := scanner.peek()) in ("{", "["):
            scanner.expect(opening)
            closing, places = "}" if opening == "{" else "]", count()
            while not scanner.take(closing):
                key = scanner.value() if opening == "{" else next(places)
                if opening == "{":
                    scanner.expect(":")
                yield from walk((*path, key))
                if scanner.peek() != closing:
                    scanner.expect(",")
        else:
            yield path, scanner.value()

    yield from walk(())
    if scanner.peek():
        raise scanner.damaged("more text follows the trace")


class _Scanner:
    def __init__(self, texts: Iterator[str]) -> None:
        self._pieces = (
            text[at : at + _PIECE_CHARACTERS]
            for text in texts
            for at in range(0, len(text), _PIECE_CHARACTERS)
        )
        self._text = ""
        self._at = 0
        self._dropped = 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def expect(self, character: str) -> None:
        if not self.take(character):
            raise self.damaged(f"expected '{character}'") if self.peek() else self._truncated()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                near_end = len(self._text) - error.pos <= _TOKEN_CHARACTERS
                if not near_end and not error.msg.startswith("Unterminated"):
                    self._at = error.pos
                    if _DECIMAL_COMMA.search(self._text[max(self._at - 40, 0) : self._at + 1]):
                        raise self.damaged(_LOCALE) from error
                    raise self.damaged(f"it is not JSON there ({error.msg})") from error
                if not self._read_more():
                    raise self._truncated() from error
            except RecursionError as error:
                raise CaptureError(TOO_DEEP) from error
            except ValueError as error:
                raise self.damaged("a number is too long") from error
            else:
                if len(self._text) - end > _TOKEN_CHARACTERS or not self._read_more():
                    source, self._at = self._text[self._at : end], end
                    whole = without_half_characters(source)
                    return value if whole == source else _DECODER.decode(whole)

    def items(self, *, may_stay_open: bool) -> Iterator[list[Any]]:
        tried_at = -1
        while not self.take("]"):
            if may_stay_open and not self.peek():
                return
            batch = None
            if tried_at != self._dropped:
                tried_at = self._dropped
                batch = self._whole_items()
            yield batch or [self.value()]
            if self.peek() not in ("]", ""):
                self.expect(",")
            if batch:
                self._read_more()  # as what is left is most likely an item cut short

    def _whole_items(self) -> Any:
        """All the complete items at hand in one call, which is much faster than one by one.

        The guess at where the last one ends is safe: a wrong one never gives valid JSON.
        What orjson is too strict for is read one by one.
        """
        if gap := _LAST_GAP.match(self._text, self._at):
            try:
                items = orjson.loads(f"[{self._text[self._at : gap.end(1)]}]")
            except (ValueError, RecursionError):
                return None
            self._at = gap.end(1)
            return items
        return None

    def _read_more(self) -> bool:
        """At least doubles what is at hand, so that a long value is parsed only a few times."""
        kept = len(self._text) - self._at
        if kept > MAX_JSON_VALUE:
            raise CaptureError(f"holds a JSON value of over {MAX_JSON_VALUE >> 20} MiB")
        pieces, size = [], 0
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size > min(kept, MAX_JSON_VALUE - kept):
                break
        if size:
            self._text = "".join([self._text[self._at :], *pieces])
            self._dropped += self._at
            self._at = 0
        return size > 0

    def damaged(self, cause: str) -> CaptureError:
        return CaptureError(f"is damaged at character {self._dropped + self._at:,}: {cause}")

    def _truncated(self) -> CaptureError:
        return CaptureError(
            f"is truncated: its JSON breaks off after {self._dropped + len(self._text):,} "
            "characters. Copy it again, or wait until the profiler has finished writing"
        )
