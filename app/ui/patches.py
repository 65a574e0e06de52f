"""Where the app reaches into Streamlit or the browser, for want of a public way.

tests/app/test_ui_patches.py has a test for each, which fails when the library changes.
"""

from collections.abc import Iterable
from importlib.resources import files

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from streamlit import net_util

# What matches in the page while a run is under way.
RUNNING_SELECTOR = '[data-test-script-state="running"]'

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.5rem 2rem 3rem; }
</style>"""
_ONE_STEP_PER_ACTION = """<script>{
    let hasActed = false;
    for (const input of ["click", "pointerdown", "keydown"]) {
        addEventListener(input, () => hasActed = true, true);
    }
    addEventListener("popstate", () => hasActed = false);
    const push = history.pushState;
    history.pushState = (...entry) => {
        (hasActed ? push : history.replaceState).apply(history, entry);
        hasActed = false;
    };
}</script>"""


def patch_server() -> None:
    # No setting stops Streamlit from asking a web service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def patch_style() -> None:
    st.html(_STYLE)


def page_routes(names: Iterable[str]) -> list[Route]:
    """Serves Streamlit's page with a script that makes each click or key one step of history.

    Streamlit pushes an entry for every write to the URL, some under the page that is being left.
    Back would walk through views that nobody chose. A script that the app drew would come too late
    for the first write.
    """
    page = (files("streamlit") / "static" / "index.html").read_text("utf-8")
    patched = page.replace("</head>", f"{_ONE_STEP_PER_ACTION}</head>", 1)

    def answer(_: Request) -> Response:
        return HTMLResponse(patched, headers={"Cache-Control": "no-cache"})

    return [Route(f"/{name}", answer) for name in ("", *names)]
