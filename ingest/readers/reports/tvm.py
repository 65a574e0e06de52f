"""Reads TVM's profiling reports, as JSON, CSV or a printed table."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ....sql.engine.errors import CaptureError
from ...stage import Stage
from ..files import CaptureFile, Progress
from . import saved_text
from .saved_text import Table, member, part, plain, quoted
from .spreadsheets import is_missing, without_totals

_NAME, _DURATION, _COUNT, _DEVICE = "Name", "Duration (us)", "Count", "Device"
_SHAPES, _PERCENT = "Argument Shapes", "Percent"
_BUILT_IN = {
    **dict.fromkeys((_NAME, _DEVICE, _SHAPES), "text"),
    _DURATION: "duration",
    _COUNT: "count",
    _PERCENT: "percent",
}
# CSV and tables do not say a metric's kind.
_KNOWN_KINDS = {
    **_BUILT_IN,
    **dict.fromkeys(("Hash", "Bound", "VM::Argument Shapes"), "text"),
    **dict.fromkeys(("Estimated FLOPs", "Loaded Bytes"), "count"),
    **dict.fromkeys(("Arithmetic Intensity", "FLOP/s", "Bandwidth"), "ratio"),
}
_SPELLINGS = {plain(name): name for name in _KNOWN_KINDS}
_JSON_KINDS = {"microseconds": "duration", "string": "text"} | {
    kind: kind for kind in ("percent", "count", "ratio")
}
_RULE = re.compile("-+")
_CELL = re.compile(r"\S+(?: \S+)*")


class _Metric(NamedTuple):
    kind: str
    value: float | None = None
    text: str | None = None


_Call = dict[str, _Metric]


class _Report(NamedTuple):
    calls: dict[str, _Call]
    """By where each is in the file."""
    totals: dict[str, _Call]
    configuration: dict[str, str]


def read(file: CaptureFile, stage: Stage, progress: Progress) -> None:
    stage.source = "tvm"
    text = saved_text.text_of(file, progress)
    if re.match(r'[^{]*\{\s*"', text) and re.search(r'(?i)"calls"\s*:|"device_metrics"\s*:', text):
        report = _from_json(saved_text.json_object(text))
    elif table := saved_text.csv_table(text, _is_header):
        report = _from_table(_own_rows(table), stage)
    else:
        report = _from_printed(text.replace("\u00a0", " ").split("\n"), stage)
    if not report.calls:
        raise CaptureError("lists no calls")
    for where, call in report.calls.items():
        _add_call(stage, call, where)
    stage.add_properties({f"tvm.{key}": value for key, value in report.configuration.items()})
    for device, total in report.totals.items():
        stage.add_properties(
            {
                f"tvm.total.{device}.{name}": metric.text or metric.value
                for name, metric in total.items()
                if name == _DURATION or name not in _BUILT_IN
            }
        )
    kinds = {_text(call, _DEVICE).rstrip("0123456789").lower() for call in report.calls.values()}
    stage.add_properties({"device_kind": ", ".join(sorted(kinds - {""})) or None})


def _add_call(stage: Stage, call: _Call, where: str) -> None:
    name = _text(call, _NAME)
    if not name:
        raise CaptureError(f"is damaged: {where} has no Name")
    duration, count = _value(call, _DURATION, where), _value(call, _COUNT, where)
    if duration is None:
        stage.warn("no_durations", "Some calls have no duration, so they are in op_metrics only.")
    else:
        time = saved_text.picoseconds(duration, 1e6, f"{where}'s {_DURATION}")
        row = {
            "side": "device",
            "device": _text(call, _DEVICE) or None,
            "op_name": name,
            "op_type": re.sub(r"_?\d{1,9}$", "", name) or name,  # TVM numbers repeated names
            "shape": _text(call, _SHAPES) or _text(call, "VM::Argument Shapes") or None,
            "occurrences": saved_text.count(1 if count is None else count, f"{where}'s Count"),
        }
        stage.add_rows("_reported_ops", [row | {"total_ps": time, "self_ps": time}])
    stage.add_rows(
        "_metric_samples",
        (
            {"op_name": name, "metric": key, **metric._asdict()}
            for key, metric in call.items()
            if key not in _BUILT_IN
        ),
    )


def _text(call: _Call, name: str) -> str:
    return (call[name].text or "") if name in call else ""


def _value(call: _Call, name: str, where: str) -> float | None:
    if name in call and call[name].value is None:
        return saved_text.json_number(call[name].text, f"{where}'s {name}")
    return call[name].value if name in call else None


def _spelt(name: str) -> str:
    return _SPELLINGS.get(plain(name), name)


def _from_json(report: dict[str, Any]) -> _Report:
    calls = {f"call {at}": call for at, call in enumerate(part(report, "calls", list), 1)}
    configuration = _json_metrics(member(report, "configuration") or {}, "the configuration")
    return _Report(
        {where: _json_metrics(call, where) for where, call in calls.items()},
        {k: _json_metrics(v, k) for k, v in part(report, "device_metrics", dict).items()},
        {
            key: metric.text or "" if metric.value is None else f"{metric.value:.15g}"
            for key, metric in configuration.items()
        },
    )


def _json_metrics(metrics: object, where: str) -> _Call:
    if not isinstance(metrics, dict):
        raise CaptureError(f"is damaged: {where} is not an object")
    call = {}
    for name, metric in metrics.items():
        tagged = {"string": metric} if isinstance(metric, str) else metric
        if not isinstance(tagged, dict) or len(tagged) != 1:
            raise CaptureError(f"is damaged: {where}'s {name} is not an object with one member")
        ((tag, value),) = tagged.items()
        if (kind := _JSON_KINDS.get(tag.lower())) is None:
            raise CaptureError(f"is damaged: {where}'s {name} has the unknown kind {quoted(tag)}")
        if kind != "text":
            if _spelt(name) not in _BUILT_IN and is_missing(value):
                continue
            call[_spelt(name)] = _Metric(kind, saved_text.json_number(value, f"{where}'s {name}"))
        elif value is not None:
            call[_spelt(name)] = _Metric(kind, text=str(value).strip())
    return call


def _is_header(headings: set[str]) -> bool:
    return "name" in headings and not headings.isdisjoint({"durationus", "argumentshapes", "count"})


def _own_rows(table: Table) -> Table:
    """TVM's own Sum and Total are under a rule, and are read."""
    at = {_spelt(heading): place for place, heading in enumerate(table.headings)}
    if _NAME not in at or any(_RULE.fullmatch(row[at[_NAME]]) for row in table.rows.values()):
        return table
    return without_totals(table, name=at[_NAME], time=at.get(_DURATION), place=at.get(_DEVICE))


def _calls(table: Table, stage: Stage) -> dict[str, _Call]:
    names = list(map(_spelt, table.headings))
    for name in names:
        if name != _DURATION and re.fullmatch(r"duration(ms|s|ns)?", plain(name)):
            raise CaptureError(f"has the column {quoted(name)}, where TVM writes {_DURATION!r}")
    notation = table.notation(at for at, n in enumerate(names) if _KNOWN_KINDS.get(n) != "text")
    calls: dict[str, _Call] = {f"line {line}": {} for line in table.rows}
    for at, name in enumerate(names):
        if not name or name == _PERCENT:
            continue
        cells = {f"line {line}": row[at] for line, row in table.rows.items() if row[at]}
        given = {where: cell for where, cell in cells.items() if not is_missing(cell)}
        kind = _KNOWN_KINDS.get(name)
        if kind is None:
            values = [notation.parse(cell, f"{where}'s {name}") for where, cell in given.items()]
            kind = _guess_kind(name, values)
            if any(value is not None for value in values):
                stage.warn(
                    "guessed_metric",
                    f"{name} is read as the kind {kind}. Only TVM's JSON says a metric's kind.",
                )
        for where, cell in cells.items():
            if kind == "text" and (given or name in _BUILT_IN):
                calls[where][name] = _Metric(kind, text=cell)
            elif where in given:
                calls[where][name] = _Metric(kind, notation.number(cell, f"{where}'s {name}"))
            elif name == _COUNT:
                stage.warn("unread_figure", "Some calls have no Count, so each is taken as one.")
    return calls


def _guess_kind(name: str, values: list[float | None]) -> str:
    numbers = [value for value in values if value is not None]
    if not numbers or len(numbers) < len(values):
        return "text"
    if re.search(r"(?i)\btime\b|\(us\)", name):
        return "duration"
    if re.search(r"(?i)percent|%", name):
        return "percent"
    return "count" if all(number.is_integer() for number in numbers) else "ratio"


def _from_printed(lines: list[str], stage: Stage) -> _Report:
    numbered = ((at, line) for at, line in enumerate(lines, 1) if line.strip())
    for _, header in numbered:
        headings = _CELL.findall(header)
        if _is_header(set(map(plain, headings))):
            break
    else:
        raise CaptureError(
            "is not a TVM report: no line of headings has Name and Duration (us), apart from each "
            "other by a delimiter or two spaces"
        )
    rows = {}
    for at, line in numbered:
        if line.strip().lower() == "configuration":
            break
        rows[at] = _sliced(at, line, header)
    report = _from_table(Table(headings, rows), stage)
    if len(report.calls) == len(rows):
        stage.warn("no_totals", "The table has no Sum or Total row, so it may be cut short.")
    return report._replace(configuration=dict(_configuration(numbered)))


def _from_table(table: Table, stage: Stage) -> _Report:
    """Sets the rule, Sum and Total apart, which a CSV may have too. `sum` may be an op."""
    calls, totals, sums, is_below = {}, {}, None, False
    for where, call in _calls(table, stage).items():
        name = _text(call, _NAME)
        if _RULE.fullmatch(name):
            is_below = True
        elif name == "Total" or (is_below and name.lower() == "total"):
            totals[_text(call, _DEVICE)] = call
        elif name == "Sum" or (is_below and name.lower() == "sum"):
            sums = call
        elif is_below:
            raise CaptureError(f"is damaged: {where}, below the rule, is not Sum or Total")
        else:
            calls[where] = call
    if sums is not None:
        _check_sum(calls, sums)
    return _Report(calls, totals, {})


def _sliced(at: int, line: str, header: str) -> list[str]:
    """The first cell is aligned left, and each other one ends where its heading does."""
    ends = [heading.end() for heading in _CELL.finditer(header)]
    first, *others = _CELL.finditer(line)
    if len(others) + 1 == len(ends):
        return [first[0], *(cell[0] for cell in others)]
    row = [first[0]] + [""] * (len(ends) - 1)
    by_bytes = any(cell.end() not in ends for cell in others)  # TVM pads by bytes
    for cell in others:
        end = len(line[: cell.end()].encode()) if by_bytes else cell.end()
        if end not in ends[1:]:
            raise CaptureError(f"is damaged: line {at}'s {quoted(cell[0])} is under no heading")
        row[ends.index(end)] = cell[0]
    return row


def _check_sum(calls: dict[str, _Call], sums: _Call) -> None:
    stated = _value(sums, _DURATION, "Sum")
    found = sum(_value(call, _DURATION, where) or 0 for where, call in calls.items())
    if stated is not None and abs(stated - found) > 0.01 * (len(calls) + 1) + 1e-9 * stated:
        raise CaptureError(
            f"is damaged: its rows add up to {found:.2f} us, but its Sum is {stated:.2f} us"
        )


def _configuration(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    for at, line in lines:
        if _is_header(set(map(plain, _CELL.findall(line)))):
            raise CaptureError(f"has a second report, at line {at}. Keep one per file")
        key, colon, value = line.partition(":")
        if colon:
            yield key.strip(), value.strip()
