"""`opledger bisect` on real repositories. Each recording is a process that imports JAX."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from opledger.ingest.live.bisect import worktrees
from support import regressions
from support.libraries import require_torch
from support.repositories import Repository

pytestmark = pytest.mark.slow

SCRIPT = """import sys
import jax, numpy as np
from net import size
open(sys.argv[1], "a").write(f"{size.WIDTH} {sys.argv[2:]}\\n")
open("output.txt", "w").close()
step = jax.jit(lambda x: x @ x)
x = np.ones((size.WIDTH, size.WIDTH), np.float32)
step(x).block_until_ready()
with jax.profiler.trace("logs"):
    for number in range(4):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            step(x).block_until_ready()
"""


@pytest.fixture
def bisect(db_path):
    def run(repository, *words, status=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "opledger", "bisect", "--db", db_path, *map(str, words)],
            cwd=repository.folder,
            env=os.environ | {"COLUMNS": ""} | (env or {}),
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def sized(repository, width):
    text = "raise ImportError('broken')" if width is None else f"WIDTH = {width}\n"
    return repository.commit(f"Take {width}", {"src/net/__init__.py": "", "src/net/size.py": text})


def state(repository):
    files = {f: f.read_bytes() for f in repository.folder.rglob("*") if f.is_file()}
    return files, repository.git("worktree", "list")


def test_it_finds_a_slower_loader_with_its_line_and_a_second_time_records_nothing(bisect, tmp_path):
    repository, commits = regressions.plant(
        tmp_path / "code", "jax", "loader", commits=3, culprit=1
    )
    slower = regressions.files("jax", "loader")["net/loader.py"].replace("0.02", "0.3")
    commits += [repository.commit("Load slowly", {"net/loader.py": slower}), repository.commit()]
    found = json.loads(
        bisect(repository, commits[2], "HEAD", "--format", "json", "train.py").stdout
    )
    assert (found["commit"], found["candidates"]) == (commits[3], [commits[3]])
    assert (found["causes"][0]["name"], found["causes"][0]["user_source"]) == (
        "load_batch",
        "net/loader.py:8",
    )
    again = bisect(repository, commits[2], "HEAD", "train.py")
    assert again.stdout.startswith(f"First bad commit: {commits[3][:7]} Load slowly\n")
    assert "recording" not in again.stderr


def test_by_work_it_runs_each_commits_code_once_and_leaves_the_checkout_alone(bisect, db, tmp_path):
    repository, calls = Repository(tmp_path / "code"), tmp_path / "calls"
    commits = [sized(repository, width) for width in (64, 64, None, 128, 128)]
    (repository.folder / "bench.py").write_text(SCRIPT)  # which no commit has
    (repository.folder / "src/net/size.py").write_text("WIDTH = 8\n")
    hook = repository.folder / ".git/hooks/post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch {repository.folder}/hooked"), hook.chmod(0o755)
    before = state(repository)

    words = (
        commits[0],
        "main",
        "--work",
        "--model",
        "m",
        "--format",
        "json",
        "bench.py",
        calls,
        "--work",
    )
    done = bisect(repository, *words, env={"PYTHONPATH": str(repository.folder / "src")})
    found = json.loads(done.stdout)
    assert (found["commit"], found["candidates"], found["skipped"]) == (
        None,
        commits[2:4],
        [commits[2]],
    )
    assert (found["causes"][0]["cause"], found["causes"][0]["user_source"]) == (
        "shape",
        "bench.py:6",
    )
    assert sorted(calls.read_text().splitlines()) == ["128 ['--work']"] * 2 + ["64 ['--work']"] * 2
    assert set(db.runs(model="m")["git_commit"]) == set(commits) - {commits[2]}
    assert db.runs()["steady_steps"].max() <= 4  # of the script's own capture
    assert state(repository) == before


def test_it_goes_on_after_ctrl_c_and_looks_inside_a_merge(bisect, db, db_path, tmp_path):
    repository = Repository(tmp_path / "code")
    repository.commit(files={"bench.py": SCRIPT})
    good = sized(repository, 64)
    repository.git("switch", "-c", "wide")
    culprit, _ = sized(repository, 128), repository.commit()
    repository.git("switch", "main")
    repository.git("merge", "--no-ff", "wide", "-m", "Merge")
    words = [good, "main", "--work", "bench.py", str(tmp_path / "calls")]
    with subprocess.Popen(
        [sys.executable, "-m", "opledger", "bisect", "--db", db_path, *words],
        cwd=repository.folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("The bad commit"))
        process.send_signal(signal.SIGINT)
        assert "same command again" in process.stderr.read()
    assert (process.returncode, len(db.runs())) == (130, 1)
    assert worktrees.NAME not in repository.git("worktree", "list")
    done = bisect(repository, *words)
    assert "The good commit" not in done.stderr
    assert done.stdout.startswith(f"First bad commit: {culprit[:7]} Take 128\n")
    assert "no more work" in bisect(repository, culprit, *words[1:], status=1).stdout


def test_a_wider_layer_in_pytorch_has_its_module_and_line(bisect, tmp_path):
    require_torch()
    repository, commits = regressions.plant(
        tmp_path / "code", "torch", "wider", commits=2, culprit=1
    )
    said = bisect(repository, "HEAD~1", "HEAD", "--work", "train.py").stdout
    assert said.startswith(f"First bad commit: {commits[1][:7]}")
    assert ("Cause: shape in Sequential_0/Mlp_0" in said, "at net/model.py:10" in said) == (
        True,
        True,
    )


def test_what_cannot_be_bisected_is_explained(bisect, tmp_path):
    repository = Repository(tmp_path / "code")
    repository.commit(
        files={"fails.py": "raise ValueError('no data')", "hangs.py": "while True: pass"}
    )
    repository.commit()
    for words, message in [
        (["HEAD", "HEAD~1", "fails.py"], "'HEAD' is not an ancestor"),
        (["v9", "HEAD", "fails.py"], "'v9' is no commit"),
        (["HEAD~1", "HEAD", "absent.py"], "absent.py cannot be read"),
        (["HEAD~1", "HEAD", "fails.py"], "ValueError: no data"),
        (["HEAD~1", "HEAD", "--timeout-s", 1, "hangs.py"], "took over 1 s"),
    ]:
        assert message in bisect(repository, *words, status=2).stderr


INSTALLS = {
    "a path": "sys.path.append(f'{root}/lib')",
    "a copy": "sys.path.append(f'{root}/../site-packages')",
    "a finder": """
class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "net":
            return importlib.util.spec_from_file_location(name, f"{root}/lib/net/__init__.py")
sys.meta_path.append(Finder())""",
}


@pytest.mark.parametrize("install", INSTALLS)
def test_the_commits_code_is_imported_however_the_checkout_is_installed(tmp_path, install):
    repository, library = Repository(tmp_path / "code"), Repository(tmp_path / "library")
    library.commit(files={"version.txt": "old"})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "vendor")
    old = repository.commit(files={"lib/net/__init__.py": "", "lib/net/size.py": "WIDTH = 1"})
    Repository(repository.folder / "vendor").commit(files={"version.txt": "new"})
    repository.commit(files={"lib/net/size.py": "WIDTH = 2", "lib/net/later.py": ""})
    subprocess.run(["cp", "-r", repository.folder / "lib", tmp_path / "site-packages"], check=True)
    script = f"""
import importlib.util, pathlib, subprocess, sys
from opledger.ingest.live.bisect import imports
root, tree = map(pathlib.Path, sys.argv[1:])
{INSTALLS[install]}
imports.redirect(root, tree)
import net.size
print(net.size.WIDTH, importlib.util.find_spec("net.later"), flush=True)
subprocess.run([sys.executable, "-c", "import net.size; print(net.size.WIDTH)"])
"""
    with worktrees.checked_out(repository.folder, old, tmp_path / "scratch") as tree:
        words = [sys.executable, "-c", script, repository.folder, tree]
        assert subprocess.check_output(words, cwd=tree, text=True).split() == ["1", "None", "1"]
        assert Path(tree, "vendor/version.txt").read_text() == "old"
    assert (repository.folder / "vendor/version.txt").read_text() == "new"
