"""Draws Altair charts."""

from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import pyarrow as pa
import streamlit as st

from ...api.display.colours import colour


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
    columns = dict.fromkeys(key for record in records for key in record)
    data = pa.table({key: [record.get(key) for record in records] for key in columns})
    return st.vega_lite_chart(data, spec, width="stretch", **options)


def _drop_data(spec: dict[str, Any]) -> None:
    spec.pop("data", None)
    for layer in spec.get("layer", ()):
        _drop_data(layer)
