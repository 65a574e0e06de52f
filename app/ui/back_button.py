"""Makes each click or key one step of the browser's history.

Streamlit pushes an entry for every write to the URL, some under the page that is being left. Back
would walk through views that nobody chose.
"""

import streamlit as st

_SCRIPT = """<script>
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


def keep_useful() -> None:
    st.html(_SCRIPT, unsafe_allow_javascript=True)
