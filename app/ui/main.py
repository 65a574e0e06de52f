"""What Streamlit runs for each change on a page."""

import streamlit as st

from ...api import OpledgerError
from . import following, links, messages, patches, state, url
from .screens import compare, history, ops, reports, runs, sql

# Each page's path, title and function.
PAGES = {
    "runs": ("Runs", runs.render),
    "ops": ("Run", ops.render),
    "compare": ("Compare", compare.render),
    "history": ("History", history.render),
    "reports": ("Reports", reports.render),
    "sql": ("SQL", sql.render),
}

_STYLE = """<style>
div:has(> .st-key-unseen) { display: none; }
.st-key-op_name * { font-weight: 600; overflow-wrap: anywhere; }
</style>"""


def main() -> None:
    st.set_page_config(page_title="opledger", layout="wide")
    st.html(_STYLE)
    patches.patch_style()
    url.read()
    current = links.navigate(PAGES)
    st.session_state["has arrived"] = st.session_state.get("page") != current.url_path
    st.session_state["page"] = current.url_path
    with st.container(key="unseen"):
        if current.url_path != "sql":  # where a rerun would start a running query again
            following.follow()
    try:
        if current.url_path not in ("", "sql") and not state.runs():
            st.info("There are no runs yet.")
            links.link("runs", "Add the first one")
        else:
            current.run()
    except OpledgerError as error:
        messages.error(str(error))
