"""Draws Altair charts, and keeps a category's colour the same in all of them."""

import colorsys
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import pyarrow as pa
import streamlit as st

# Mid-tones, which stand out on a light and on a dark background.
BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, GREY = (
    *("#4c86c6", "#ec8b2e", "#4fa763", "#dc5a57", "#9c72c9", "#3cb0ac", "#9aa0a6"),
)
_FIXED_COLOURS = {
    **dict.fromkeys(("IDLE", "idle"), GREY),
    "Other": "#c3b9a8",
    **dict.fromkeys(("convolution fusion", "dot_general", "compute", "dispatch"), BLUE),
    **dict.fromkeys(("loop fusion", "add", "annotation"), GREEN),
    **dict.fromkeys(("all-reduce", "exposed communication", "compile"), RED),
    **dict.fromkeys(("data formatting", "transpose", "copy", "transfer"), ORANGE),
    **dict.fromkeys(("custom fusion", "conv_general_dilated", "callback"), PURPLE),
    **dict.fromkeys(("input fusion", "reduce_sum"), TEAL),
    **dict.fromkeys(("custom-call", "mul"), "#d9b53a"),
    **dict.fromkeys(("dot", "Unknown"), "#d97fb0"),
    "matmul": BLUE,
    "convolution": PURPLE,
    "attention": "#d97fb0",
    "elementwise": GREEN,
    "reduction": TEAL,
    "data_movement": "#d9b53a",
    "communication": RED,
    "other": "#c3b9a8",
}


def colour(name: str) -> str:
    """Depends on the name alone, so it holds across charts, runs and pages."""
    if name in _FIXED_COLOURS:
        return _FIXED_COLOURS[name]
    digest = zlib.crc32(name.encode())
    shade = colorsys.hls_to_rgb(digest % 360 / 360, 0.42 + (digest >> 12) % 4 * 0.07, 0.5)
    return "#" + "".join(f"{round(255 * part):02x}" for part in shade)


def colour_scale(names: Iterable[str]) -> alt.Scale:
    domain = list(dict.fromkeys(names))
    return alt.Scale(domain=domain, range=[colour(name) for name in domain])


def draw(chart: Any, records: Sequence[dict[str, Any]], **options: Any) -> Any:
    """Draws a chart that was built without data. `options` go to st.vega_lite_chart.

    Altair's own path would validate the chart, which takes longer than the page's queries.
    """
    spec = chart.to_dict(validate=False)
    # The data are given apart, and the look is Streamlit's.
    for key in ("$schema", "config", "datasets"):
        spec.pop(key, None)
    _drop_data(spec)
    return st.vega_lite_chart(pa.Table.from_pylist(list(records)), spec, width="stretch", **options)


def _drop_data(spec: dict[str, Any]) -> None:
    spec.pop("data", None)
    for layer in spec.get("layer", ()):
        _drop_data(layer)
