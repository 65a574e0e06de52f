"""Runs PyTorch, which is optional, in a process of its own."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest


def require_torch():
    if not importlib.util.find_spec("torch"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PyTorch is not installed")


def run_torch_script(name, *arguments):
    """What a script of this folder prints."""
    require_torch()
    command = [sys.executable, "-I", Path(__file__).with_name(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout
