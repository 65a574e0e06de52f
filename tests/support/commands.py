"""Runs the `opledger` command, in this process where that makes no difference to it."""

import contextlib
import gc
import io
import logging
import os
import subprocess
import sys

import pytest

from opledger.app.cli import main

# These run JAX or a user's code, which leave their mark on a process.
_NEED_A_PROCESS = {"bench", "bisect", "demo", "optimize", "plan", "record", "ui"}
# Python and the libraries read most other variables only as they start.
_READ_AT_EACH_CALL = {"COLUMNS", "OPLEDGER_DB", "OPLEDGER_LOCK_TIMEOUT"}


def run(words, *, cwd, env, input=""):
    if _NEED_A_PROCESS.isdisjoint(words[:1]) and env.keys() <= _READ_AT_EACH_CALL:
        return _run_here(words, cwd, env, input)
    return subprocess.run(
        [sys.executable, "-m", "opledger", *words],
        env=os.environ | env,
        cwd=cwd,
        input=input,
        capture_output=True,
        text=True,
        timeout=300,
    )


def _run_here(words, cwd, env, input):
    out, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    errors.reconfigure(errors="backslashreplace")
    log, status = logging.getLogger("opledger"), 0
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as after:
        patch.chdir(cwd)
        for name, value in ({"OPENBLAS_NUM_THREADS": "1"} | env).items():
            patch.setenv(name, value)
        streams = {"stdin": io.StringIO(input), "stdout": out, "stderr": errors}
        for name, value in (streams | {"argv": ["opledger", *words]}).items():
            patch.setattr(sys, name, value)
        patch.setattr(log, "handlers", [])
        patch.setattr(log, "propagate", log.propagate)
        after.callback(log.setLevel, log.level)
        after.callback(gc.set_threshold, *gc.get_threshold())
        after.callback(gc.unfreeze)
        try:
            main()
        except SystemExit as request:
            status = request.code
    printed = (each.detach().getvalue().decode() for each in (out, errors))
    return subprocess.CompletedProcess(words, status, *printed)
