"""The app's wording of the API's messages."""

import ast
import re
from pathlib import Path

import pytest

from opledger.app.ui import messages

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def source():
    files = [path for folder in ("api", "sql") for path in (ROOT / folder).rglob("*.*")]
    code = [
        ast.unparse(ast.parse(path.read_text("utf-8"))) for path in files if path.suffix == ".py"
    ]
    return "\n".join(code + [path.read_text("utf-8") for path in files if path.suffix == ".sql"])


@pytest.mark.parametrize("advice", messages.IN_THE_APP)
def test_advice_that_is_reworded_is_still_given(source, advice):
    assert advice in source
    assert messages.reworded(re.sub(r"\{\w+\}", "2", advice)) == messages.IN_THE_APP[advice]


def test_a_command_is_code_and_other_backticks_are_text():
    assert (
        messages.markdown("Run `opledger rebuild --outdated`")
        == "Run `opledger rebuild --outdated`"
    )
    assert messages.markdown("`<b>`") == r"\`\<b\>\`"
