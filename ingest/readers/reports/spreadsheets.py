"""Tells a report's own cells and rows from what a spreadsheet put among them."""

import math
import re
from dataclasses import replace

from .saved_text import TOTAL_LABEL, Table

_NO_VALUE = re.compile(r"(?i)#?n[/.]?a\.?|null|none|-?nan|-?inf|[-\u2013\u2014?]+|#[A-Z/0]+[!?]")


def is_missing(cell: object) -> bool:
    """Whether it says that there is no number."""
    return cell is None or (isinstance(cell, str) and bool(_NO_VALUE.fullmatch(cell)))


def without_totals(table: Table, *, name: int, time: int | None, place: int | None) -> Table:
    """Drops a first or last row that adds up the others. The arguments are the columns of an op's
    name, its time, and the device or side that it ran on."""
    rows = dict(table.rows)
    for line in (max(rows), min(rows)) if len(rows) > 1 else ():
        row, others = rows[line], [each for at, each in rows.items() if at != line]
        is_labelled = any(map(TOTAL_LABEL.fullmatch, row))
        is_placed = place is not None and row[place] and not TOTAL_LABEL.fullmatch(row[place])
        is_unplaced = place is not None and not is_placed and all(each[place] for each in others)
        is_no_op = not row[name] or is_unplaced
        # `sum` is an op's name too, so one that may be an op must also equal the others.
        if (is_labelled and is_no_op) or (
            (is_no_op or (is_labelled and not is_placed)) and _adds_up(table, row, others, time)
        ):
            del rows[line]
    return replace(table, rows=rows)


def _adds_up(table: Table, row: list[str], others: list[list[str]], time: int | None) -> bool:
    if time is None:
        return False
    notation, where = table.notation([time]), f"a value under {table.headings[time]}"
    stated, *parts = (notation.parse(each[time], where) for each in (row, *others))
    shown_to = 0.5 if stated and stated.is_integer() else 0.05
    return bool(stated) and math.isclose(
        stated or 0, sum(filter(None, parts)), rel_tol=1e-5, abs_tol=shown_to
    )
