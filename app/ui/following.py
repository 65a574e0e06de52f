"""Draws the page again when the warehouse changes.

Streamlit's `run_every` cannot do this. Each of its ticks sends the browser's widgets and URL, so
one that closely follows a click restores the old ones and undoes it. Here the browser asks a route
of our own, and starts a run only after a change, at a quiet moment.
"""

import hashlib

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ...api import OpledgerError
from . import patches, state

_PATH = "/warehouse-version"
_SCRIPT = """
const EVERY_MS = 1000, QUIET_MS = 1000, INPUTS = ["pointerdown", "pointerup", "keydown"];
let touchedAt = -Infinity, timer;
for (const input of INPUTS) addEventListener(input, () => touchedAt = performance.now(), true);

export default function ({ data, setTriggerValue }) {
    clearInterval(timer);
    const own = timer = setInterval(async () => {
        if (document.hidden) return;
        const reply = await fetch(data.path, { cache: "no-store" }).catch(() => null);
        if (!reply?.ok || await reply.text() === data.drawn || own !== timer) return;
        const isRunning = document.querySelector(data.running);
        if (!isRunning && performance.now() - touchedAt > QUIET_MS) setTriggerValue("change", true);
    }, EVERY_MS);
    return () => clearInterval(own);
}
"""


def route() -> Route:
    def answer(_: Request) -> Response:
        return PlainTextResponse(_version())

    return Route(_PATH, answer)


def follow() -> None:
    watcher = st.components.v2.component("opledger.following", js=_SCRIPT)
    data = {"path": _PATH, "drawn": _version(), "running": patches.RUNNING_SELECTOR}
    watcher(key="following", data=data, on_change_change=lambda: None)


def _version() -> str:
    """A digest, so that the route gives no path away. The page itself reports a failure."""
    try:
        return hashlib.sha256(repr(state.version()).encode()).hexdigest()[:16]
    except OpledgerError:
        return "unreadable"
