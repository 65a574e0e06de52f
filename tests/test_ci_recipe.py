"""The workflow in the manual, run step by step as GitHub Actions would, on a real repository."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from support.repositories import Repository

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "history.md").read_text("utf-8")
(WORKFLOW,) = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)
STEPS = re.split(r"^      - ", WORKFLOW.partition("steps:\n")[2], flags=re.M)[1:]

# Its time is nearly all a pause, which a busy machine does not change.
TRAIN = """import time
import jax, numpy as np
step, x = jax.jit(lambda x: x @ x), np.ones(({width}, {width}), np.float32)
for number in range(5):
    with jax.profiler.StepTraceAnnotation("train", step_num=number):
        time.sleep({pause})
        step(x).block_until_ready()
"""


def command_of(step):
    found = re.search(r"run: (?:\|\n((?: {10}.*\n)+)|(.*))", step)
    return found and (found[2] or dedent(found[1]))


def run_job(origin, folder, cache, event, reference):
    """Returns whether the job passed, its summary, and its artifact. It has no token."""
    summary, failed, artifact = folder.with_suffix(".md"), False, None
    environment = {key: value for key, value in os.environ.items() if key != "OPLEDGER_DB"}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment["GITHUB_STEP_SUMMARY"] = str(summary)
    for step in STEPS:
        condition = (re.findall(r"if: (.*)", step) or [None])[0]
        holds = {None: not failed, "failure()": failed}
        holds["github.event_name == 'push'"] = event == "push" and not failed
        if not holds[condition] or "pip install" in step:
            continue
        if "actions/checkout" in step:
            assert "fetch-depth: 0" in step
            clone = origin.clone(folder)
            clone.git("fetch", "origin", reference)
            clone.git(
                "checkout", *(["-B", "main"] if event == "push" else ["--detach"]), "FETCH_HEAD"
            )
        elif "cache/restore" in step:
            cache.exists() and shutil.copyfile(cache, folder / "opledger.duckdb")
        elif "cache/save" in step:
            shutil.copyfile(folder / "opledger.duckdb", cache)
        elif "upload-artifact" in step:
            artifact = (folder / "diff.html").read_text("utf-8")
        else:
            words = ["bash", "-e", "-c", command_of(step)]
            failed |= bool(subprocess.run(words, cwd=folder, env=environment).returncode)
    return not failed, summary.read_text("utf-8"), artifact


def test_the_workflow(tmp_path):
    origin, cache = Repository(tmp_path / "origin"), tmp_path / "cache"

    def job(name, event="push", reference="main"):
        return run_job(origin, tmp_path / name, cache, event, reference)

    assert "write" not in WORKFLOW  # which a fork's pull request is not allowed
    origin.commit(files={"train.py": TRAIN.format(width=32, pause=0.3)})
    passed, summary, _ = job("first")
    assert (passed, summary.count("(no baseline)")) == (True, 2)

    origin.commit()
    passed, summary, _ = job("second")
    assert (passed, "(no more work)" in summary) == (True, True)

    origin.git("switch", "--detach")
    slower = origin.commit(files={"train.py": TRAIN.format(width=32, pause=0.8)})
    origin.git("switch", "--detach", "main")
    origin.git("merge", "--no-ff", slower, "-m", "Merge the pull request")
    origin.git("update-ref", "refs/pull/1/merge", "HEAD")
    origin.git("switch", "main")
    passed, summary, artifact = job("fork", "pull_request", "refs/pull/1/merge")
    assert (passed, "(slower)" in summary, "Slower" in artifact) == (False, True, True)

    origin.commit(files={"train.py": TRAIN.format(width=64, pause=0.3)})
    passed, summary, artifact = job("third")
    assert (passed, "(more work)" in summary, "shape" in artifact) == (False, True, True)
