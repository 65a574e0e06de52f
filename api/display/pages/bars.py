"""Bar charts, made of boxes so that their labels wrap and can be searched."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from .. import colours
from ..cells import duration
from ..charts import Bars, Piece, StepBar, StepBars, Waterfall
from ..names import told_apart
from .markup import Content, Html, tag
from .plots import round_step

_LONGEST_LABEL = 64
_LETTERS_PER_PCT = 1.1  # of a chart's width, on a laptop
_MOST_STEP_LABELS = 20


def legend(texts: Mapping[str, str]) -> Content:
    """Each name's colour, beside its text."""
    if not texts:
        return ""
    return tag(
        "div.legend",
        [
            tag("span", tag("i", style=f"background: {colours.colour(name)}"), text)
            for name, text in texts.items()
        ],
    )


def stacked(chart: Bars) -> Content:
    if not (longest := max(_total(bar.pieces) for bar in chart.bars)):
        return ""
    stacks = [_stack(bar.pieces, longest) for bar in chart.bars]
    if len(chart.bars) == 1:
        return [stacks, legend(chart.legend)]
    labels = told_apart([bar.label for bar in chart.bars], _LONGEST_LABEL)
    rows = [
        [tag("div", label, title=bar.label), stack, tag("div.number", bar.total)]
        for bar, label, stack in zip(chart.bars, labels, stacks, strict=True)
    ]
    return [tag("div.bars", rows), legend(chart.legend)]


def _stack(pieces: Sequence[Piece], longest: float) -> Html:
    def label(piece: Piece) -> str:
        room = 100 * piece.size / longest * _LETTERS_PER_PCT
        texts = (f"{piece.name} {piece.amount}", piece.amount)
        return next((text for text in texts if len(text) < room), "")

    boxes = [
        tag(
            "div",
            label(piece),
            title=f"{piece.name}: {piece.amount}",
            style=f"flex: {100 * piece.size / _total(pieces):.3f} 0 0; {colours.style(piece.name)}",
        )
        for piece in pieces
        if piece.size > 0
    ]
    return tag("div.stack", boxes, style=f"width: {100 * _total(pieces) / longest:.2f}%")


def _total(pieces: Sequence[Piece]) -> float:
    return sum(piece.size for piece in pieces)


def of_steps(chart: StepBars) -> Content:
    def level(kind: str, time_us: float, text: str) -> Html:
        return tag(kind, tag("span", text), style=f"bottom: {100 * time_us / chart.top_us:.2f}%")

    gap = round_step(chart.top_us / 4)
    levels = [
        level("div.level", n * gap, duration(n * gap)) for n in range(int(chart.top_us / gap) + 1)
    ]
    every = -(-len(chart.bars) // _MOST_STEP_LABELS)
    columns = [_column(chart, bar, n % every == 0) for n, bar in enumerate(chart.bars)]
    mean = ""
    if 0 < chart.step_time_us <= chart.top_us:
        mean = level(
            "div.level.mean", chart.step_time_us, f"step time {duration(chart.step_time_us)}"
        )
    return [tag("div.steps", levels, columns, mean), legend(chart.legend)]


def _column(chart: StepBars, bar: StepBar, is_numbered: bool) -> Html:
    total = _total(bar.pieces)
    boxes = [
        tag("i", style=f"flex: {piece.size / total:.4f}; background: {colours.colour(piece.name)}")
        for piece in bar.pieces
        if piece.size > 0
    ]
    marks = ("×" if bar.is_left_out else "") + ("↑" if total > 1.001 * chart.top_us else "")
    largest = sorted(bar.pieces, key=lambda piece: -piece.size)[:4]
    kinds = [("left-out", bar.is_left_out), ("chosen", bar.step == chart.chosen)]
    return tag(
        ".".join(["div.step", *(kind for kind, holds in kinds if holds)]),
        tag("b", marks),
        tag("div", boxes, style=f"height: {100 * min(total / chart.top_us, 1):.2f}%"),
        tag("span", str(bar.step)) if is_numbered else "",
        title=". ".join([bar.about, ", ".join(f"{p.name} {p.amount}" for p in largest)]),
        data_step=str(bar.step),
    )


def waterfall(chart: Waterfall) -> Html:
    changes = chart.changes
    ends = [0.0, *accumulate(delta for _, delta in changes)]
    least, span = min(ends), max(ends) - min(ends)

    def row(name: str, label: str, start: float, delta: float, colour: str) -> Content:
        left = 100 * (min(start, start + delta) - least) / span
        style = f"left: {left:.2f}%; width: {100 * abs(delta) / span:.2f}%; background: {colour}"
        zero = tag("i.zero", style=f"left: {-100 * least / span:.2f}%")
        return [
            tag("div", label, title=name),
            tag("div.track", zero, tag("i", style=style)),
            tag("div.number", duration(delta, signed=True)),
        ]

    labels = told_apart([name for name, _ in changes], _LONGEST_LABEL)
    rows = [
        row(name, label, start, delta, colours.RED if delta > 0 else colours.GREEN)
        for (name, delta), label, start in zip(changes, labels, ends, strict=False)
    ]
    net = row("", tag("b", chart.sum_label), 0, ends[-1], colours.BLUE)
    return tag("div.bars", rows, net)
