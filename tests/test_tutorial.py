"""The tutorial and the README's demo, run as written, tell the story that their pages show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import repositories

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
# The parts of an output that depend on the work alone, and not on how busy the machine is.
WORK = (
    r"Stored (\w+)",
    r"Cause: (shape in \S+) .*, at (?:\S*/)?(\w+\.py:\d+)",
    r"((?:Passed|Failed): \S+ \((?:no )?more work\))",
    r"(FLOPs per step):",
    r"(First bad commit): \w+ (.*)",
    r"(mlp|embed|head) +\d",
    r"(\d+)$",
)
TIME = (r"(Slower|Faster|No change|Inconclusive):", r"((?:Passed|Failed): .*)")


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def story(output, patterns):
    lines = output.replace("\n  ", " ").splitlines()  # a terminal wraps long ones
    found = (re.match(pattern, line) for line in lines for pattern in patterns)
    return {" ".join(each.groups()) for each in found if each}


def shell(command, folder, last_status=0):
    environment = {k: v for k, v in os.environ.items() if k not in ("OPLEDGER_DB", "COLUMNS")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment |= repositories.ENVIRONMENT
    return subprocess.run(
        ["sh", "-c", f"(exit {last_status}); {command}"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )


def test_the_tutorial(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    (script,) = code_blocks(page, "python")
    (tmp_path / "train.py").write_text(script, "utf-8")
    session = re.findall(
        r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(code_blocks(page, "console")), re.M
    )

    status, statuses, told = 0, [], set()
    for command, shown in session:
        done = shell(command, tmp_path, status)
        status = done.returncode
        if command == "echo $?":
            statuses.append(int(done.stdout))
        elif not command.startswith("opledger check"):
            assert status == 0, f"{command}\n{done.stdout}"
        expected = story(shown, WORK + TIME)
        assert expected <= story(done.stdout, WORK + TIME), f"{command}\n{done.stdout}"
        told |= expected

    assert statuses == [1, 1, 0]
    assert told >= {
        *("Slower", "shape in mlp train.py:14", "Failed: wide (slower)"),
        *("Failed: wide (more work)", "Passed: fixed (no more work)"),
        "First bad commit Widen the MLP",
    }
    assert "shape in mlp train.py:14" in story(done.stdout, WORK)  # which is how it ends
    assert "train.py:14" in (tmp_path / "diff.html").read_text("utf-8")


def test_the_demo_in_the_readme(tmp_path):
    (shown,) = code_blocks(ROOT / "README.md", "text")
    done = shell("opledger demo", tmp_path)
    assert done.returncode == 0, done.stdout
    assert len(done.stdout.splitlines()) <= 36
    assert len(story(shown, WORK)) == 4
    assert story(shown, WORK) <= story(done.stdout, WORK)

    offered = re.findall(r"^\$ (.*)", done.stdout, re.M)
    assert offered[:4] == re.findall(r"^\$ (.*)", shown, re.M)
    for command in offered:
        if not re.match("opledger (ui|ingest|bisect)", command):
            assert shell(command, tmp_path).returncode == ("check" in command), command
