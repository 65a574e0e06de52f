"""Times and amounts as people read them."""

import math

TIME_UNITS = (("s", 1e6), ("ms", 1e3), ("µs", 1.0), ("ns", 1e-3))


def duration(microseconds: float | None, *, signed: bool = False) -> str:
    """Three significant digits, in the unit that suits: 850 ns, 12.3 ms."""
    if microseconds is None:
        return ""
    if abs(microseconds) < 5e-7 or not math.isfinite(microseconds):
        return f"{abs(microseconds):.0f}"
    unit, size = next((u for u in TIME_UNITS if abs(microseconds) >= 0.9995 * u[1]), TIME_UNITS[-1])
    value = microseconds / size
    digits = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:{'+' if signed else ''},.{digits}f} {unit}"


def amount(value: float | None, unit: str) -> str:
    """Three significant digits, with a decimal prefix: 5.37 GB, 550 GFLOP."""
    if value is None:
        return ""
    power = next((n for n in range(6, 0, -1) if abs(value) >= 0.9995 * 1000**n), 0)
    return f"{value / 1000**power:.3g} {' kMGTPE'[power].strip()}{unit}"


def quantity(value: float | None, unit: str) -> str:
    return duration(value) if unit == "us" else amount(value, unit)


def counted(count: int, noun: str) -> str:
    """As in `1 step` and `1,200 steps`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rate(value: float | None) -> str:
    """A count per second: 0.125, 38.2, 14,203."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
