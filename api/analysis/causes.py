"""Picks the causes that a diff's headline names, from its rows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...sql.engine.queries import Table

WORK_CAUSES = ("collective", "dtype", "shape", "calls")
LEAST_SHARED_PCT = 50

_MOST_CAUSES = 3
_LEAST_SHARE = 0.1  # of the change
_LEAST_SHARE_OF_STEP = 0.01
_NEARLY_ALL = 0.8
_NO_LAYER = "(top level)"


class Cause(NamedTuple):
    cause: str
    layer: str | None
    delta_us: float
    detail: str
    user_source: str | None
    name: str | None
    """The row that holds most of it, and that `detail` is of. For idle time, the call."""
    layers: int = 1
    rows: int = 1


class Headline(NamedTuple):
    base_us: float
    delta_us: float
    noise_us: float


class Explanation(NamedTuple):
    causes: Table = Table(list(Cause._fields), [])
    unexplained_us: float | None = None
    unexplained_in: str | None = None
    shared_pct: float | None = None


def explain(rows: Table, idle: Table, verdict: str, change: Headline) -> Explanation:
    """From the rows of `op_diff`, largest first, and of `idle_diff`."""
    shared_pct = rows.head(1).column("shared_pct")[0] if rows.height else None
    if shared_pct is not None and shared_pct < LEAST_SHARED_PCT:
        return Explanation(shared_pct=shared_pct)
    sign = {"slower": 1, "faster": -1}.get(verdict)
    if sign and sign * change.delta_us <= 0:  # the verdict rests on other runs, or on programs
        sign = None
    causes = _main_causes(rows, idle, sign, change)
    table = Table(list(Cause._fields), [tuple(each) for each in causes])
    if not sign:
        return Explanation(table, shared_pct=shared_pct)
    rest_us = change.delta_us - _total(causes)
    holders = (
        row["name"]
        for row in rows.head(_MOST_CAUSES + 1).records()
        if not row["cause"] and row["matched_by"] != "idle"
        if 0 < sign * rest_us < 2 * sign * row["delta_us"]
    )
    return Explanation(table, rest_us, next(holders, None), shared_pct)


def of_work(rows: Table, idle: Table) -> list[Cause]:
    """The causes that are changes in work or in compilation, however small beside the step time."""
    by_cause = {k: v for k, v in _changes_by_cause(rows).items() if k in WORK_CAUSES}
    compiling = idle.take(at for at, cause in enumerate(idle.column("cause")) if cause == "compile")
    sizes = [*map(_total, by_cause.values()), sum(compiling.column("delta_us"))]
    least_us = max(_LEAST_SHARE * max(map(abs, sizes)), 1e-6)
    found = _of_idle(compiling, 1, least_us)
    for changes in by_cause.values():
        found += _by_layer(changes, 1 if _total(changes) > 0 else -1, least_us)
    return sorted(found, key=lambda each: -abs(each.delta_us))[:_MOST_CAUSES]


def _main_causes(rows: Table, idle: Table, sign: int | None, change: Headline) -> list[Cause]:
    """Largest first. Time that changed with no change in the work counts only if the verdict
    finds a change, and only beyond the noise."""
    by_cause = _changes_by_cause(rows)
    largest = max((abs(_total(changes)) for changes in by_cause.values()), default=0)
    whole_us = abs(change.delta_us) if sign else largest
    least_us = max(_LEAST_SHARE * whole_us, _LEAST_SHARE_OF_STEP * change.base_us)

    found: list[Cause] = []
    for cause, changes in by_cause.items():
        if cause in WORK_CAUSES:
            for direction in (sign,) if sign else (1, -1):
                found += _by_layer(changes, direction, least_us)
        elif sign and sign * _total(changes) > change.noise_us:
            found += _by_layer(changes, sign, least_us)
    if sign:
        found += _of_idle(idle, sign, least_us)
    return sorted(found, key=lambda each: -abs(each.delta_us))[:_MOST_CAUSES]


def _of_idle(idle: Table, sign: int, least_us: float) -> list[Cause]:
    """The idle causes: each large name by itself, or else all the names of a cause together."""
    by_cause = defaultdict(list)
    for row in idle.records():
        evidence = row["delta_us"], row["detail"], row["user_source"], row["name"]
        by_cause[row["cause"]].append(Cause(row["cause"], None, *evidence))
    found = []
    for changes in by_cause.values():
        large = [change for change in changes if sign * change.delta_us >= least_us]
        if sign * _total(changes) < least_us:
            continue  # the time only went to another name
        if sign * _total(large) >= _NEARLY_ALL * sign * _total(changes):
            found += large
        else:
            largest = max(changes, key=lambda change: sign * change.delta_us)
            detail = f"{largest.detail}, among others"
            found.append(largest._replace(delta_us=_total(changes), detail=detail))
    return found


def _changes_by_cause(rows: Table) -> dict[str, list[Cause]]:
    columns = ("matched_by", "cause", "cause_layer", "delta_us", "detail", "user_source", "name")
    found = defaultdict(list)
    for matched_by, cause, *rest in zip(*map(rows.column, columns), strict=True):
        if cause and matched_by != "idle":
            found[cause].append(Cause(cause, *rest))
    return found


def _by_layer(changes: list[Cause], sign: int, least_us: float) -> list[Cause]:
    """The few layers that hold nearly all of a cause, or else the innermost one that holds them."""
    layers: dict[str, list[Cause]] = defaultdict(list)
    for change in changes:
        layers[change.layer or _NO_LAYER].append(change)
    sizes = {layer: sign * _total(own) for layer, own in layers.items()}
    total_us = sum(sizes.values())
    large = sorted((each for each in sizes if sizes[each] >= least_us), key=lambda n: -sizes[n])
    if sum(sizes[layer] for layer in large[:_MOST_CAUSES]) >= _NEARLY_ALL * total_us:
        return [_joined(layers[layer], layer, sign) for layer in large[:_MOST_CAUSES]]

    trees: dict[str, float] = defaultdict(float)
    for layer, size_us in sizes.items():
        for outer in _with_outer_layers(layer):
            trees[outer] += size_us
    holders = [layer for layer, size_us in trees.items() if size_us >= _NEARLY_ALL * total_us]
    holder = max(holders, key=lambda layer: (layer.count("/"), trees[layer]), default=None)
    inside = [c for c in changes if not holder or holder in _with_outer_layers(c.layer or "")]
    joined = _joined(inside, holder or _NO_LAYER, sign)
    return [joined] if sign * joined.delta_us >= least_us else []


def _with_outer_layers(layer: str) -> list[str]:
    parts = layer.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def _joined(changes: list[Cause], layer: str, sign: int) -> Cause:
    """Adds changes up as one. Across several layers, it keeps a source line only if that line has
    most of the change."""
    moved = [change for change in changes if sign * change.delta_us > 0]
    largest = max(moved, key=lambda change: sign * change.delta_us)
    layers = len({change.layer for change in moved})
    of_line = _total(change for change in moved if change.user_source == largest.user_source)
    source = largest.user_source if layers == 1 or of_line / _total(moved) > 0.5 else None
    return largest._replace(
        layer=layer, delta_us=_total(changes), user_source=source, layers=layers, rows=len(moved)
    )


def _total(changes: Iterable[Cause]) -> float:
    return sum(change.delta_us for change in changes)
