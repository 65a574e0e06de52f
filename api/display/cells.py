"""Turns values into text for people, spreadsheets and Markdown. Users' text stays text."""

import csv
import io
import json
import math
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ...sql.engine.url_secrets import without_secrets
from ..tables import Table
from ..units import amount as amount
from ..units import counted as counted
from ..units import duration as duration
from ..units import quantity as quantity
from ..units import rate as rate

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r\n]")
MICROSECONDS_PER = {"_us": 1.0, "_ms": 1e3}


def heading(column: str) -> str:
    """A column's name without the unit that `readable` puts in its cells."""
    return (
        re.sub(r"(_time)?_(us|ms)$|(?<=^flop_rate)_gflops$", "", column)
        .replace("_pct", " %")
        .replace("_", " ")
    )


def readable(column: str, value: Any) -> str:
    """A value as a person wants it, given the unit in its column's name."""
    if isinstance(value, float | int) and not isinstance(value, bool):
        signed = column.endswith(("delta_us", "change_pct"))
        if scale := MICROSECONDS_PER.get(column[-3:]):
            return duration(value * scale, signed=signed)
        if unit := amount_unit(column):
            return amount(value, unit)
        if column == "flop_rate_gflops":
            return amount(1e9 * value, "FLOP/s")
        if column == "achieved_tflops":
            return amount(1e12 * value, "FLOP/s")
        if column in ("occurrences", "executions") and isinstance(value, float):
            return rate(value)  # a mean per step
        if column == "cost_weight":
            return f"{value:.3f}"
        if column.startswith("items_per_second"):
            return rate(value)
        if column.endswith("_pct"):
            return f"{value:{'+' if signed else ''}.1f}"
    return rounded(value)


def amount_unit(column: str) -> str | None:
    if column in ("flops", "flops_per_step", "level_flops"):
        return "FLOP"
    return "B" if column.endswith(("bytes", "bytes_accessed")) else None


def rounded(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.1 or not value else f"{value:.3g}"
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S")
    if isinstance(value, dict):
        return " ".join(f"{key}={rounded(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(rounded, value))
    return plain(value)


def plain(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | dict | list):
        return json.dumps(json_ready(value), ensure_ascii=False)
    return str(value)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or change its colours."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def message(text: str) -> str:
    """Lines for a terminal or a log."""
    return "\n".join(map(printable, without_secrets(text).split("\n")))


def to_json(value: Any, *, ascii_only: bool) -> str:
    """With escapes for the characters that JSON allows and a terminal would obey."""
    text = json.dumps(json_ready(value), indent=2, ensure_ascii=ascii_only)
    return _CONTROL.sub(
        lambda found: found[0] if found[0] == "\n" else json.dumps(found[0])[1:-1], text
    )


def shortened(text: str, width: int, head: int | None = None) -> str:
    """Cut in the middle, and nearer the start, as a path's end says most."""
    if len(text) <= width:
        return text
    head = (width - 1) // 3 if head is None else head
    return f"{text[:head]}…{text[len(text) - (width - 1 - head) :]}"


def markdown(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def json_ready(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    return value if value is None or isinstance(value, int | str) else str(value)


def to_csv(table: Table, *, pretty: bool = False, for_terminal: bool = False) -> str:
    """CSV whose text cells cannot become formulas. Pretty, it is rounded and padded to line up."""
    show = rounded if pretty else plain
    rows = [
        [show(value) if is_number(value) else _inert(show(value)) for value in row]
        for row in (tuple(table.columns), *table.rows)
    ]
    if for_terminal:
        rows = [list(map(printable, row)) for row in rows]
    if pretty:
        widths = [max(len(_quoted(cell)) for cell in column) for column in zip(*rows, strict=True)]
        # Padding goes inside the quotes, where every CSV reader expects it.
        rows = [
            [
                (str.rjust if is_number(value) else str.ljust)(
                    cell, width - len(_quoted(cell)) + len(cell)
                )
                for cell, value, width in zip(row, values, widths, strict=True)
            ]
            for row, values in zip(rows, (table.columns, *table.rows), strict=True)
        ]
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()


def _inert(text: str) -> str:
    return "'" + text if _FORMULA_START.match(text) else text


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search('[",\r\n]', cell) else cell
