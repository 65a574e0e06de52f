"""Real users and a real small disk, where the machine allows them."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

TEAM, ANN, BOB, CAT = range(61000, 61004)


def as_user(user, *arguments):
    """A Python command for a member of TEAM, who may read the checkout wherever it is."""
    return [
        *("setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={TEAM}"),
        *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
        *(sys.executable, "-B", *map(str, arguments)),
    ]


def opledger_as(user, *arguments, status=0, env=None):
    done = subprocess.run(
        as_user(user, "-m", "opledger", *arguments),
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        umask=0o022,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture
def team_folder():
    """A folder that TEAM may write, whose files do not inherit its group."""
    if not shutil.which("setpriv") or subprocess.run(as_user(ANN, "-c", "")).returncode:
        pytest.skip("Acting as other users needs root and setpriv")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, TEAM)
        Path(folder).chmod(0o775)
        yield Path(folder)


@pytest.fixture
def small_disk(tmp_path):
    """A disk of 32 MB."""
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving=0):
    (filler := disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return filler
