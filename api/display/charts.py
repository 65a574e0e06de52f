"""What a chart shows, in sizes and words. The app, notebooks and HTML reports draw these alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    """A part of a bar. Its name gives its colour."""

    name: str
    size: float
    amount: str


class Bar(NamedTuple):
    label: str
    pieces: Sequence[Piece]
    total: str = ""


class Bars(NamedTuple):
    """Stacked bars on one scale."""

    title: str
    bars: Sequence[Bar]
    legend: Mapping[str, str]
    """The text beside each name's colour."""
    note: str = ""


class Waterfall(NamedTuple):
    """Each change in time starts where the last one ended, and a last bar gives their sum."""

    title: str
    changes: Sequence[tuple[str, float]]
    sum_label: str


class StepBar(NamedTuple):
    step: int
    pieces: Sequence[Piece]
    about: str
    is_left_out: bool


class StepBars(NamedTuple):
    title: str
    bars: Sequence[StepBar]
    top_us: float
    """The height of the chart. A longer step is squeezed to fit."""
    step_time_us: float
    legend: Mapping[str, str]
    notes: Sequence[str]
    chosen: int | None = None


class Fill(NamedTuple):
    """A band of a box, with its share of the height."""

    name: str
    share: float = 1
    is_faint: bool = False


class Box(NamedTuple):
    """A stretch of a lane, whose ends are shares of the timeline's width."""

    start: float
    end: float
    fills: Sequence[Fill]
    about: str
    label: str = ""
    row: int = 0
    op_name: str | None = None
    is_strip: bool = False
    """Whether it is only the lane's lower edge, which keeps communication in sight."""


class Lane(NamedTuple):
    """A device or a host thread. Later boxes cover earlier ones."""

    label: str
    boxes: Sequence[Box]
    is_device: bool


class Lanes(NamedTuple):
    """A timeline."""

    title: str
    lanes: Sequence[Lane]
    start_us: float
    length_us: float
    legend: Mapping[str, str]
    notes: Sequence[str]


Chart = Bars | Waterfall | StepBars | Lanes
