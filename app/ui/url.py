"""The URL is the app's only state: each control shows what it says, and writes changes to it.

Streamlit's own binding keeps a second copy in each widget, and the two part when a tab hides one.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

Parameters = Mapping[str, str | Sequence[str] | None]
"""None, or an empty value, takes the parameter out."""


def read() -> None:
    """Takes the browser's URL, once for each run of the page."""
    st.session_state["url"] = {key: st.query_params.get_all(key) for key in st.query_params}


def parameters() -> dict[str, list[str]]:
    return dict(st.session_state["url"])


def get_all(key: str) -> list[str]:
    return list(dict.fromkeys(filter(None, parameters().get(key, ()))))


def get(key: str, default: str = "") -> str:
    return (get_all(key) or [default])[-1]


def write(changes: Parameters) -> None:
    """Builds on what was written last, as a quick second click comes with the URL from before."""
    replace({**parameters(), **changes})


def replace(new: Parameters) -> None:
    kept = {key: [v] if isinstance(v, str) else list(v) for key, v in new.items() if v}
    if kept != parameters():
        st.session_state["url"] = kept
        st.query_params.from_dict(kept)


def control(
    widget: Callable[..., Any],
    key: str,
    value: object,
    on_change: Callable[[Any], object],
    *arguments: Any,
    **options: Any,
) -> Any:
    """Shows `value`, which the caller read from the URL. `on_change` writes a new one there."""
    key = f"control {key}"
    # Only if it differs, which leaves text that is still being typed.
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return widget(
        *arguments, key=key, on_change=lambda: on_change(st.session_state[key]), **options
    )


def text(label: str, key: str, **options: Any) -> str:
    control(st.text_input, key, get(key), lambda new: write({key: new}), label, **options)
    return get(key)


def toggle(
    label: str, key: str, default: bool = False, also_cleared: Sequence[str] = (), **options: Any
) -> bool:
    def keep(new: bool) -> None:
        write({key: None if new == default else str(new).lower(), **dict.fromkeys(also_cleared)})

    value = {"true": True, "false": False}.get(get(key).lower(), default)
    control(st.toggle, key, value, keep, label, **options)
    return value


def segments(label: str, key: str, offered: Sequence[str], **options: Any) -> str:
    """One of a few, and the first unless the URL names another."""
    return _one_of(st.segmented_control, label, key, offered, required=True, **options)


def select(label: str, key: str, offered: Sequence[str], **options: Any) -> str:
    """One of many, and the first unless the URL names another."""
    return _one_of(st.selectbox, label, key, offered, **options)


def optional(label: str, key: str, offered: Sequence[str], **options: Any) -> str | None:
    """One or none. The URL's own is offered too, so that an old link finds nothing, not all."""
    value = get(key) or None
    offered = offered if value is None or value in offered else [value, *offered]
    options = {"placeholder": "Any", "index": None} | options
    control(st.selectbox, key, value, lambda new: write({key: new}), label, offered, **options)
    return value


def tabs(titles: Sequence[str]) -> tuple[str, Any]:
    """The open tab's title, and the place to draw in."""
    title = get("tab") if get("tab") in titles else titles[0]
    places = control(st.tabs, "tab", title, lambda new: write({"tab": new}), list(titles))
    return title, places[titles.index(title)]


def _one_of(
    widget: Callable[..., Any],
    label: str,
    key: str,
    offered: Sequence[str],
    default: str | None = None,
    **options: Any,
) -> str:
    value = get(key) if get(key) in offered else default or offered[0]
    control(widget, key, value, lambda new: write({key: new}), label, offered, **options)
    return value
