"""Ingests ten times the usual capture, to see that time is linear and memory bounded.

    python tests/benchmarks/scale.py FOLDER

The TPU run is one file holding the usual capture's planes ten times. The CPU run is ten hosts.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import captures
import measure

TIMES = 10
MOST_BYTES = 2e9
MOST_SLOWDOWN = 1.25 * TIMES


def enlarge(kind, usual, folder):
    folder.mkdir()
    for copy in range(TIMES):
        if kind == "cpu":
            with usual.open("rb") as part, (folder / f"host{copy}.xplane.pb").open("wb") as host:
                shutil.copyfileobj(part, host)
                host.write(b"\x22\x01%d" % copy)  # one more host name, or it would be a mere copy
        else:
            with usual.open("rb") as part, (folder / usual.name).open("ab") as whole:
                shutil.copyfileobj(part, whole)
    return folder


def main(cache):
    rows = []
    for kind in ("tpu", "cpu"):
        usual = captures.ensure(Path(cache), kind)
        with tempfile.TemporaryDirectory() as scratch:
            small = measure.ingest(usual)
            large = measure.ingest(enlarge(kind, usual, Path(scratch, "large")))
        ratio = large.seconds / small.seconds
        holds = ratio <= MOST_SLOWDOWN and large.peak_bytes < MOST_BYTES
        rows.append([kind, small, large, f"{ratio:.1f}x", "yes" if holds else "NO"])
    measure.print_table(
        ["Capture", "3 M events", "30 M events", "Time", "Linear, under 2 GB"], rows
    )
    return any(row[-1] == "NO" for row in rows)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
