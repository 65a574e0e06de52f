"""Times whole processes and prints the results."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

OP_STATS = """
import sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
data, _ = xspace_to_tool_data([sys.argv[1]], "framework_op_stats", {})
sys.exit(0 if data else "XProf gave no op stats")
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {megabytes(self.peak_bytes)}"


def run(command, *, env=None):
    """The wall time and peak resident memory of one process, from its start to its exit.

    Memory includes the pages of mapped files. It is never below this process's own peak, which
    a child inherits, so a benchmark must not load anything large itself.
    """
    environment = os.environ | (env or {})
    # Users have compiled bytecode. Without it, imports would dominate the short runs.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [str(part) for part in command]
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{output.read()[-2000:]}\n{command} exited with {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def ingest(capture, program=(sys.executable, "-m", "opledger")):
    """The cost of storing it in a new warehouse."""
    with tempfile.TemporaryDirectory() as scratch:
        return run([*program, "ingest", capture, "--db", Path(scratch, "ledger.duckdb")])


def compare(contenders, repeats):
    """The median cost of each of `contenders`, a dict of functions that return a `Cost`.

    A first round warms caches and is discarded. The contenders take turns, so that a slow spell
    of the machine falls on all of them.
    """
    rounds = [{name: once() for name, once in contenders.items()} for _ in range(1 + repeats)][1:]
    return {
        name: Cost(
            statistics.median(costs[name].seconds for costs in rounds),
            statistics.median(costs[name].peak_bytes for costs in rounds),
        )
        for name in contenders
    }


def megabytes(size):
    return f"{size / 1e6:,.{0 if size >= 1e7 else 1}f} MB"


def describe_machine(*packages):
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"{system}, Python {platform.python_version()}, {versions}"


def print_table(header, rows):
    """Prints a Markdown table, padded so that it also reads well in a terminal."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print()
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def print_verdicts(verdicts):
    """Each is a target, what was measured and whether it holds. Returns whether all do."""
    rows = [[target, measured, "yes" if holds else "NO"] for target, measured, holds in verdicts]
    print_table(["Target", "Measured", "Holds"], rows)
    return all(row[-1] == "yes" for row in rows)
