"""What Streamlit runs for each change on a page."""

import streamlit as st

from ...api import OpledgerError
from . import back_button, following, links, state, widgets

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.5rem 2rem 3rem; }
div:has(> .st-key-unseen) { display: none; }
.st-key-op_name * { font-weight: 600; overflow-wrap: anywhere; }
/* The grid's own export would skip the guard against spreadsheet formulas. */
[data-testid="stElementToolbarButton"]:has([aria-label="Download as CSV"]) { display: none; }
</style>"""


def main() -> None:
    st.set_page_config(page_title="opledger", layout="wide")
    st.html(_STYLE)
    current = st.navigation([links.page(name) for name in links.TITLES], position="top")
    with st.container(key="unseen"):
        back_button.keep_useful()
        if current.url_path != "sql":  # where a rerun would repeat the user's query
            following.follow()
    try:
        if current.url_path not in ("", "sql") and not state.runs():
            st.info("There are no runs yet.")
            links.link("runs", "Add the first one")
        else:
            current.run()
    except OpledgerError as error:
        widgets.error_box(str(error))
