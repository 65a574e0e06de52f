"""Where the app reaches into Streamlit or the browser, for want of a public way.

tests/app/test_ui_patches.py has a test for each, which fails when the library changes.
"""

import streamlit as st
from streamlit import net_util

# What matches in the page while a run is under way.
RUNNING_SELECTOR = '[data-test-script-state="running"]'

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.5rem 2rem 3rem; }
</style>"""
_ONE_STEP_PER_ACTION = """<script>
if (!window.opledgerKeepsHistory) {
    window.opledgerKeepsHistory = true;
    let hasActed = false;
    for (const input of ["click", "pointerdown", "keydown"]) {
        addEventListener(input, () => hasActed = true, true);
    }
    const push = history.pushState;
    history.pushState = (...entry) => {
        (hasActed ? push : history.replaceState).apply(history, entry);
        hasActed = false;
    };
}
</script>"""


def patch_server() -> None:
    # No setting stops Streamlit from asking a web service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def patch_style() -> None:
    st.html(_STYLE)


def patch_history() -> None:
    """Makes each click or key one step of the browser's history.

    Streamlit pushes an entry for every write to the URL, some under the page that is being left.
    Back would walk through views that nobody chose.
    """
    st.html(_ONE_STEP_PER_ACTION, unsafe_allow_javascript=True)
