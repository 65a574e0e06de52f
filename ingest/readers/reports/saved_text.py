"""Reads text that people have saved and resaved: its encoding, JSON, CSV dialect and numbers."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from ....sql.engine.errors import CaptureError
from ... import limits
from ..files import CaptureFile, Progress
from ..text import decode, without_half_characters

MAX_NESTING = 100
TOTAL_LABEL = re.compile(r"(?i)((grand|sub|overall)[ -]?)?(totals?|sum)\s*:?")
_LINES_BEFORE_HEADER = 100
_MAX_INTEGER = 2**63 - 1
_STRING_OR_COMMENT = re.compile(r'("[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?)|//[^\n]*')
_FENCE_OR_COLOUR = re.compile(r"^```\w*$|\x1b\[[\d;]*m", re.MULTILINE)
_GROUP_MARKS = " '\u2019\u00a0\u202f\u2009"
_NOTATIONS = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}([{group}{_GROUP_MARKS}])(?:\d{{2,3}}\1)*\d{{3}})"
        rf"(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}

_Kind = TypeVar("_Kind")


def text_of(file: CaptureFile, progress: Progress) -> str:
    data = bytearray()
    for chunk in file.chunks(progress):
        data += chunk
        limits.check_size(len(data), limits.MAX_REPORT_BYTES)
    text = re.sub(r"\r+\n|\r", "\n", decode(bytes(data)).lstrip("\ufeff").rstrip("\x1a"))
    return _FENCE_OR_COLOUR.sub("", text)


def json_object(text: str) -> dict[str, Any]:
    """The object in a text that may have a title before it and // comments."""
    text = _STRING_OR_COMMENT.sub(r"\1", text) if "//" in text else text
    too_deep = CaptureError(f"is nested too deeply: the limit is {MAX_NESTING} levels")
    start = text.find("{")
    if start < 0:
        raise CaptureError("is damaged: it holds no JSON object")
    try:
        found, end = json.JSONDecoder(strict=False, object_pairs_hook=_unique).raw_decode(
            without_half_characters(text), start
        )
    except json.JSONDecodeError as error:
        if not text[error.pos :].strip() or error.msg.startswith("Unterminated"):
            raise CaptureError("is truncated: its JSON ends early") from error
        raise CaptureError(
            f"is damaged: line {error.lineno}, column {error.colno} is not JSON ({error.msg})"
        ) from error
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise CaptureError("is damaged: it holds a number with thousands of digits") from error
    if text[end:].strip():
        line = text.count("\n", 0, len(text) - len(text[end:].lstrip())) + 1
        raise CaptureError(f"has more text after the report, at line {line}. Keep one per file")
    level: list[Any] = [found]
    for _ in range(MAX_NESTING):
        level = [
            inner
            for each in level
            for inner in (each.values() if isinstance(each, dict) else each)
            if isinstance(inner, dict | list)
        ]
    if level:
        raise too_deep
    return dict(found)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise CaptureError(f"is damaged: an object has two values for {quoted(key)}")
    return found


def member(parent: object, name: str) -> Any:
    """A JSON object's member in any letter case, or None."""
    if parent is None:
        return None
    if not isinstance(parent, dict):
        raise CaptureError(f"is damaged: what should hold `{name}` is not an object")
    if name in parent:
        return parent[name]
    return next((v for k, v in parent.items() if k.strip().lower() == name.lower()), None)


def part(parent: object, name: str, kind: type[_Kind]) -> _Kind:
    """A member that is an object, a list or text. A missing one is empty."""
    value = member(parent, name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        wanted = {"dict": "an object", "list": "a list", "str": "text"}[kind.__name__]
        raise CaptureError(f"is damaged: `{name}` is not {wanted}")
    return value


def quoted(value: object) -> str:
    return repr(str(value)[:60])


def json_number(value: object, where: str) -> float:
    number = _parse(str(value).strip(), ".") if isinstance(value, int | float | str) else None
    if number is None or "," in str(value):
        raise CaptureError(f"is damaged: {where} is {quoted(value)}, which is not a number")
    return number


def picoseconds(value: float, per_unit: float, where: str) -> int:
    if not 0 <= value * per_unit <= _MAX_INTEGER:
        raise CaptureError(f"is damaged: {where} is {value:g}, which is not a possible time")
    return round(value * per_unit)


def count(value: float, where: str) -> int:
    if not 0 <= value <= _MAX_INTEGER or value != int(value):
        raise CaptureError(f"is damaged: {where} is {value:g}, which is not a count")
    return int(value)


def _parse(text: str, point: str) -> float | None:
    found = _NOTATIONS[point].fullmatch(text)
    if not found:
        return None
    number = float((text.replace(found[1], "") if found[1] else text).replace(point, "."))
    return number if math.isfinite(number) else None


class Notation:
    """Whether 1,234 and 1.234 are about one or a thousand, from a file's other numbers."""

    def __init__(self, samples: Iterable[str], is_native: bool) -> None:
        """If no number settles it, a file in its tool's own layout (`is_native`) has a decimal
        point."""
        self._is_native = is_native
        self._proofs: dict[str, str] = {}
        for text in samples:
            fitting = [point for point, form in _NOTATIONS.items() if form.fullmatch(text)]
            if len(fitting) == 1:
                self._proofs.setdefault(fitting[0], text)

    def parse(self, text: str, where: str) -> float | None:
        readings = {point: _parse(text, point) for point in _NOTATIONS}
        possible = set(readings.values()) - {None}
        if len(possible) < 2:
            return next(iter(possible), None)
        if len(self._proofs) == 1:
            return readings[next(iter(self._proofs))]
        if self._is_native and not self._proofs and "." in text:
            return readings["."]
        cause = (
            f"the file has both {self._proofs['.']} and {self._proofs[',']}"
            if self._proofs
            else "no other number shows the decimal mark"
        )
        raise CaptureError(
            f"is ambiguous: {where} is {quoted(text)}, which may be {readings['.']:g} or "
            f"{readings[',']:g}, as {cause}. Save it with decimal points and commas between columns"
            ", without thousands separators"
        )

    def number(self, text: str, where: str) -> float:
        number = self.parse(text, where)
        if number is None:
            raise CaptureError(f"is damaged: {where} is {quoted(text)}, which is not a number")
        return number


def plain(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.lower().replace("\u00b5", "u").replace("\u03bc", "u"))


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: dict[int, list[str]]
    """By line number."""
    is_native: bool = True

    def __post_init__(self) -> None:
        seen = set()
        for heading in filter(None, self.headings):
            if heading.lower() in seen:
                raise CaptureError(f"is ambiguous: it has two columns named {quoted(heading)}")
            seen.add(heading.lower())

    def notation(self, columns: Iterable[int]) -> Notation:
        return Notation((row[at] for at in columns for row in self.rows.values()), self.is_native)


def csv_table(text: str, is_header: Callable[[set[str]], bool]) -> Table | None:
    """The table under the first line whose plain headings pass, whatever its delimiter."""
    stream = io.StringIO(text)
    for above, line in enumerate(islice(iter(stream.readline, ""), _LINES_BEFORE_HEADER)):
        for delimiter in ",;\t|":
            if is_header(set(map(plain, line.split(delimiter)))):
                stream.seek(stream.tell() - len(line))
                records = _records(stream, delimiter, above)
                _, headings = next(records, (0, []))
                rows = {at: _fitted(at, row, headings) for at, row in records if row != headings}
                return Table(headings, rows, is_native=delimiter == ",")
    return None


def _records(stream: io.StringIO, delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    # Strict parsing notices a cut inside quotes, but would refuse spaces after them.
    lines = (
        re.sub(rf'(?<!")" +(?=[{delimiter}]|$)', '"', line) if '" ' in line else line
        for line in stream
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield above + reader.line_num, cells
    except csv.Error as error:
        raise CaptureError(
            f"is damaged: line {above + reader.line_num} is not CSV ({error})"
        ) from error


def _fitted(line: int, row: list[str], headings: list[str]) -> list[str]:
    width = max((at + 1 for at, heading in enumerate(headings) if heading), default=0)
    is_cut = len(row) < width and not any(map(TOTAL_LABEL.fullmatch, row))
    if is_cut or any(row[width:]):
        raise CaptureError(f"is damaged: line {line} has {len(row)} cells under {width} headings")
    return (row + [""] * len(headings))[: len(headings)]
