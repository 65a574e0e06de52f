"""Times `opledger ingest` beside its peers, as whole processes.

    python tests/benchmarks/jobs.py FOLDER --peers ENVIRONMENT --format-2 PROGRAM [--only NAME...]
    python tests/benchmarks/jobs.py FOLDER --tenfold [--only NAME...]

FOLDER keeps the generated captures. ENVIRONMENT is a virtual environment that has xprof-rs and
HolisticTraceAnalysis 0.5.0. PROGRAM is the `opledger` of format 2's commit, from another one. The
exit status is 1 on a miss.
"""

import argparse
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import captures
import measure
import shapes
import torch_trace

OURS = Path(sys.executable).parent / "opledger"
# Each capture's peer, and how many times as fast ours must be.
TARGETS = {
    "training": ("Events DB", 1.2),
    "pod": ("Events DB", 2),
    "kernels": ("Events DB", 3),
    **dict.fromkeys(captures.EVENTS, ("Events DB", 3)),
    "torch": ("HolisticTraceAnalysis", 5),
    "v6e": ("Format 2", 1 / 0.7),
}
TORCH_TURNS = 20

# The command takes one host at a time, so it is called for each in one process.
EVENTS_DB = """
import pathlib, sys
from xprof.cli.xprof_cli import main
for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    sys.argv[1:] = ["create_events_db", str(file), "--bypass_cache"]
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise
"""
HOLISTIC = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
"""


def capture_named(name, folder, scale=1):
    if name in shapes.SHAPES:
        return shapes.ensure(folder, name, scale)
    if name == "torch":
        return torch_trace.ensure(folder, scale * TORCH_TURNS)
    if name in captures.EVENTS:
        return captures.ensure(folder, name).parent
    (folder / name).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copyfile(captures.small(), folder / name / "host0.xplane.pb")).parent


def peer(capture, *command):
    """The peers cache results beside their input and under TMPDIR, so both are new each time."""
    with tempfile.TemporaryDirectory(dir=capture.parent) as scratch:
        session = Path(scratch, "plugins/profile/run")
        shutil.copytree(capture, session, copy_function=os.link)
        return measure.run([*command, session], env={"TMPDIR": scratch})


def beside_peers(given):
    programs = given.peers / "bin"
    rivals = {
        "Events DB": lambda capture: peer(capture, sys.executable, "-c", EVENTS_DB),
        "HolisticTraceAnalysis": lambda capture: peer(capture, programs / "python", "-c", HOLISTIC),
        "Format 2": lambda capture: measure.ingest(capture, [given.format_2]),
    }
    rows, verdicts = [], []
    for name in given.only:
        (rival, target), capture = TARGETS[name], capture_named(name, given.folder)
        contenders = {
            "ours": partial(measure.ingest, capture, [OURS]),
            "rival": partial(rivals[rival], capture),
        }
        if name != "torch":  # it reads only xplanes, and its get_hlo_stats fails on most of these
            contenders["limit"] = partial(peer, capture, programs / "xprof-rs", "get_kernel_stats")
        costs = measure.compare(contenders, given.repeats)
        size = measure.megabytes(sum(file.stat().st_size for file in capture.iterdir()))
        ratio = costs["rival"].seconds / costs["ours"].seconds
        shown = f"{ratio:.2f}x"
        rows.append(
            [name, size, costs["ours"], rival, costs["rival"], shown, costs.get("limit", "")]
        )
        verdicts.append((f"{name}: {target:.2g}x as fast as {rival}", shown, ratio >= target))
    header = ["Capture", "Input", "opledger", "Peer", "The peer's cost", "Ratio", "xprof-rs"]
    measure.print_table(header, rows)
    if "kernels" in given.only:
        verdicts.append(perfetto(capture_named("kernels", given.folder), given.repeats))
    return verdicts


def perfetto(capture, repeats):
    with tempfile.TemporaryDirectory() as scratch:
        db = ["--db", Path(scratch, "ledger.duckdb")]
        measure.run([OURS, "ingest", capture, *db])
        export = [OURS, "export", "latest", "--to", Path(scratch, "trace.json"), *db]
        contenders = {
            "in": partial(measure.ingest, capture, [OURS]),
            "out": partial(measure.run, export),
        }
        taken, written = measure.compare(contenders, repeats).values()
    ratio = written.seconds / taken.seconds
    return "kernels: Perfetto export within 2x the ingest", f"{ratio:.2f}x, {written}", ratio <= 2


def tenfold(given):
    verdicts = []
    for shape in (each for each in given.only if each in (*shapes.SHAPES, "torch")):
        usual, large = (capture_named(shape, given.folder, scale) for scale in (1, 10))
        (small,) = measure.compare(
            {shape: partial(measure.ingest, usual, [OURS])}, given.repeats
        ).values()
        cost = measure.ingest(large, [OURS])
        ratio = cost.seconds / small.seconds
        holds = ratio <= 12 and cost.peak_bytes < 2e9
        verdicts.append((f"{shape}: within 12x and 2 GB", f"{ratio:.1f}x, {cost}", holds))
    if "training" in given.only:
        verdicts += answers(capture_named("training", given.folder, 10), given.repeats)
    return verdicts


def answers(capture, repeats):
    with tempfile.TemporaryDirectory() as scratch:
        db = ["--db", Path(scratch, "ledger.duckdb")]
        twin = shutil.copyfile(capture / "host0.xplane.pb", Path(scratch, "twin.xplane.pb"))
        with twin.open("ab") as file:
            file.write(b"\x22\x04twin")  # a further host name, which makes it another run
        for each in (capture, twin):
            measure.run([OURS, "ingest", each, *db])
        commands = {"show": ["latest"], "ops": ["latest"], "diff": ["latest~1", "latest"]}
        costs = measure.compare(
            {k: partial(measure.run, [OURS, k, *runs, *db]) for k, runs in commands.items()},
            repeats,
        )
    return [(f"`{k}` of 200,000 ops within 2 s", v, v.seconds < 2) for k, v in costs.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", metavar="ENVIRONMENT", type=Path)
    parser.add_argument("--format-2", metavar="PROGRAM")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--tenfold", action="store_true", help="ten times each generated capture")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    if not (given.tenfold or (given.peers and given.format_2)):
        parser.error("give --peers and --format-2, or --tenfold")
    print(measure.describe_machine("opledger", "duckdb", "xprof"))
    verdicts = tenfold(given) if given.tenfold else beside_peers(given)
    return not measure.print_verdicts(verdicts)


if __name__ == "__main__":
    sys.exit(main())
