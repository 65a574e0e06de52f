"""The form that names a run's device or gives its peaks, and takes them back."""

from typing import Any

import streamlit as st

from ....api import Run
from ....api.selects import runs
from .. import state


def render(run: Run, peaks: dict[str, Any]) -> None:
    ((given_kind, tflops, gbs),) = state.table(runs.given_device(run.run_id)).rows
    is_known = peaks["peak_tflops"] and peaks["peak_bandwidth_gbs"]
    is_given = given_kind or tflops or gbs
    if is_known and not is_given:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_known:
            st.caption("The device's name or its peaks were given by hand.")
        else:
            st.caption("The device's peaks are not known, so ops far below them cannot be found.")
        if state.is_read_only():
            return
        with st.popover("Change the device" if is_known else "Name the device"):
            _form(run, peaks["device_kind"] or "", (tflops, gbs), can_undo=bool(is_given))


def _form(run: Run, kind: str, given: tuple[float | None, float | None], *, can_undo: bool) -> None:
    ledger = state.ledger()
    with st.form(f"peaks {run.run_id} {kind} {given}", border=False):
        new_kind = st.text_input("Device, such as NVIDIA H100", kind)
        st.caption("Common devices have published peaks. These are for every run on another.")
        new = (
            st.number_input("TFLOP/s, for 16-bit operands", 0.001, value=given[0]),
            st.number_input("Memory bandwidth in GB/s", 0.001, value=given[1]),
        )
        with st.container(horizontal=True):
            saves = st.form_submit_button("Save")
            about = "Goes back to the capture's own name, and takes these peaks from every run."
            undoes = can_undo and st.form_submit_button("Undo", help=about)
    if undoes:
        if any(given):
            ledger.set_peaks(kind)
        ledger.label(run, device_kind="")
    elif saves and new_kind:
        if new_kind != kind:
            ledger.label(run, device_kind=new_kind)
        # Peaks that were only shown belong to the old name.
        if new != given:
            ledger.set_peaks(new_kind, tflops=new[0], bandwidth_gbs=new[1])
    else:
        return
    st.rerun()
