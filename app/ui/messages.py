"""Messages in the app. Users' text stays text, and advice names the app's own controls."""

import re
from collections.abc import Iterable

import streamlit as st

from ...api.display import cells

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_CODE = re.compile(r"`([A-Za-z][\w .+=-]*)`")
# The API words its advice for the commands.
IN_THE_APP = {
    "`opledger runs` lists them.": "The Runs page lists them.",
    "`opledger runs --model MODEL` lists its runs.": "The Runs page lists its runs.",
    "`opledger show RUN` prints them.": "A run's page shows them.",
    "See `opledger show`.": "The Reports page shows what it has.",
    "`opledger schema` lists them.": "The Schema tab lists them.",
    "`opledger ops --by {kind}` lists them.": "Find searches them.",
    "Follow them with --series {n}.": "Choose them under Series.",
    "File runs under one with `opledger ingest --model`.": "The Runs page gives runs a model.",
    "their shares with `opledger compare`.": "their shares under Many runs.",
    "(opledger ops --by source)": "(see the tab Source lines)",
    "See opledger peaks.": "Give them on the Overview tab.",
    " `opledger sql` can.": "",
    "Add --program NAME for one program's per execution.": "Turn Per step off.",
}


def as_text(text: str) -> str:
    """For a label that Streamlit reads as Markdown. The word joiner keeps it from finding links,
    emoji and icons in what is left."""
    escaped = _PUNCTUATION.sub(r"\\\g<0>", cells.printable(text))
    return re.sub(r"(\\[:@.])(?=[\w\\])(?!\d+\b)", "\u2060\\1", escaped)


def reworded(message: str) -> str:
    for said, instead in IN_THE_APP.items():
        message = re.sub(re.sub(r"\\{\w+\\}", r"\\w+", re.escape(said)), instead, message)
    return message


def markdown(*messages: str) -> str:
    """A line for each of their lines, with what stood in backticks as code."""
    lines = (_CODE.split(line) for each in messages for line in reworded(each).splitlines())
    return "  \n".join(
        "".join(f"`{part}`" if place % 2 else as_text(part) for place, part in enumerate(parts))
        for parts in lines
    )


def error(message: str) -> None:
    st.error(markdown(message))


def info(message: str) -> None:
    st.info(markdown(message))


def warnings(messages: Iterable[str]) -> None:
    place = st.container()  # always there, so that what follows is not drawn anew
    if text := markdown(*messages):
        place.warning(text)
