"""Gives each result its look in a notebook."""

from ...sql.displayed import as_text
from ..analysis.overview import Overview
from . import of_run
from .blocks import Prose
from .texts import Terminal

_WIDTH = 100


@as_text.register
def _overview_text(result: Overview) -> str:
    warnings = [Prose([f"Warning: {message}"]) for message in result.warnings]
    return Terminal(_WIDTH).draw([*of_run.summary(result), *warnings])
