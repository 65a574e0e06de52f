"""Ready-made queries over a warehouse's runs, read from cookbook.sql."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FIRST_QUERY = """SELECT name, model, device_kind, step_time_us, event_count
FROM runs
ORDER BY started_at DESC"""

_RECIPE = re.compile(r"^-- ## (.+)\n((?:-- .*\n)+)((?s:.+?));$", re.MULTILINE)


@dataclass(frozen=True)
class Recipe:
    title: str
    description: str
    sql: str


@cache
def recipes() -> tuple[Recipe, ...]:
    text = Path(__file__).with_suffix(".sql").read_text("utf-8")
    return tuple(
        Recipe(title, " ".join(line.removeprefix("-- ") for line in comment.splitlines()), sql)
        for title, comment, sql in _RECIPE.findall(text)
    )
