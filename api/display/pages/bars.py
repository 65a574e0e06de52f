"""Bar charts, made of boxes so that their labels wrap and can be searched."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from .. import colours
from ..cells import duration
from ..names import told_apart
from .markup import Content, Html, tag

_LONGEST_LABEL = 64


def stack(parts: Iterable[tuple[str, float, str]], width_pct: float = 100) -> Html:
    """One bar of parts, each with its name, size and tooltip."""
    sized = [part for part in parts if part[1] > 0]
    total = sum(size for _, size, _ in sized)
    return tag(
        "div.stack",
        [
            tag(
                "div",
                title=text,
                style=f"flex: {100 * size / total:.3f} 0 0; background: {colours.colour(name)}",
            )
            for name, size, text in sized
        ],
        style=f"width: {width_pct:.2f}%",
    )


def legend(texts: Mapping[str, str]) -> Html:
    """Each name's colour, beside its text."""
    return tag(
        "div.legend",
        [
            tag("span", tag("i", style=f"background: {colours.colour(name)}"), text)
            for name, text in texts.items()
        ],
    )


def stacks(bars: Sequence[tuple[str, Mapping[str, float]]]) -> Content:
    """Labelled bars of times by name, on one scale."""
    longest = max(sum(times.values()) for _, times in bars)
    if not longest:
        return ""
    rows = [
        [
            tag("div", label),
            stack(
                [(name, time, f"{name}: {duration(time)}") for name, time in times.items()],
                100 * sum(times.values()) / longest,
            ),
            tag("div.number", duration(sum(times.values()))),
        ]
        for label, times in bars
    ]
    return [tag("div.bars", rows), legend({name: name for _, times in bars for name in times})]


def waterfall(changes: Sequence[tuple[str, float]]) -> Html:
    """Each change in time starts where the last one ended, and a last bar gives their sum."""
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
    net = row("", tag("b", "Net change"), 0, ends[-1], colours.BLUE)
    return tag("div.bars", rows, net)
