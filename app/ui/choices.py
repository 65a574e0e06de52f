"""Choices that follow the URL, for the cases that Streamlit's own binding does not cover."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st


def choose(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[str],
    value: object,
    on_change: Callable[[Any], object],
    **more: Any,
) -> None:
    """Shows `value`, which the caller read from the URL. `on_change` writes a new one there."""
    key = f"chosen {label}"
    st.session_state[key] = value
    widget(label, options, key=key, on_change=lambda: on_change(st.session_state[key]), **more)
