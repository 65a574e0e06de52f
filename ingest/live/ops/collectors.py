"""Typed metrics, and the ways to name a collector of them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from importlib import metadata
from typing import Any, Self

from ....sql.errors import OpledgerError
from ....sql.store.runs import suggestion

_KINDS = ("duration", "percent", "count", "ratio", "text")
_GROUP = "opledger.collectors"
_registered: dict[str, Any] = {}


@dataclass(frozen=True)
class Metric:
    """A value, and the kind that says how the calls of an op combine."""

    kind: str
    value: float | str

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise OpledgerError(f"{self.kind!r} is not a kind of metric: {', '.join(_KINDS)}.")
        try:
            value = str(self.value) if self.kind == "text" else float(self.value)
        except (TypeError, ValueError):
            raise OpledgerError(f"A {self.kind} must be a number, not {self.value!r}.") from None
        object.__setattr__(self, "value", value)

    @classmethod
    def duration(cls, microseconds: float) -> Self:
        """Adds up over calls."""
        return cls("duration", microseconds)

    @classmethod
    def percent(cls, value: float) -> Self:
        """A share of the whole run, so it adds up over calls."""
        return cls("percent", value)

    @classmethod
    def count(cls, value: float) -> Self:
        """Adds up over calls."""
        return cls("count", value)

    @classmethod
    def ratio(cls, value: float) -> Self:
        """Is averaged over calls."""
        return cls("ratio", value)

    @classmethod
    def text(cls, value: str) -> Self:
        """Is kept if all calls agree."""
        return cls("text", value)


def as_metric(value: Any) -> Metric:
    if isinstance(value, Metric):
        return value
    if isinstance(value, timedelta):
        return Metric.duration(value / timedelta(microseconds=1))
    return Metric.text(value) if isinstance(value, str) else Metric.count(value)


def register_collector(name: str, factory: Callable[[], Any]) -> None:
    """Lets `collectors=[name]` mean `factory()`, which is called once per run."""
    if not isinstance(name, str) or not name:
        raise OpledgerError(f"A collector's name must be text, not {name!r}.")
    if not callable(factory) and not _is_collector(factory):
        raise OpledgerError(f"The collector {name!r} needs a class or a function that makes it.")
    _registered[name] = factory


def find_collector(wanted: Any) -> tuple[str, Callable[[], Any]]:
    """A collector's name, and a function that makes it by running its author's code."""
    from .shipped_collectors import SHIPPED

    if not isinstance(wanted, str):
        name = getattr(wanted, "__name__", type(wanted).__name__)
        if not callable(wanted) and not _is_collector(wanted):
            raise OpledgerError(f"{name} is not a collector: it needs start and stop methods.")
        return name, lambda: _made(wanted)
    known = {**SHIPPED, **_registered}
    if wanted in known:
        return wanted, lambda: _made(known[wanted])
    installed = metadata.entry_points(group=_GROUP)
    if wanted in installed.names:
        return wanted, lambda: _made(installed[wanted].load())
    names = sorted({*known, *installed.names})
    raise OpledgerError(
        f"There is no collector {wanted!r}.{suggestion(wanted, names)} "
        f"The collectors are {', '.join(names)}."
    )


def _is_collector(thing: Any) -> bool:
    return not isinstance(thing, type) and hasattr(thing, "start") and hasattr(thing, "stop")


def _made(thing: Any) -> Any:
    return thing if _is_collector(thing) else thing()
