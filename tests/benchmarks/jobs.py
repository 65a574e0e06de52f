"""Times `opledger ingest` on captures shaped like real jobs, beside its peers.

    python tests/benchmarks/jobs.py FOLDER --first-release PROGRAM --xprof-rs PROGRAM
    python tests/benchmarks/jobs.py FOLDER --tenfold

FOLDER keeps the generated captures. Each PROGRAM comes from an environment of its own: the
`opledger` of format 1's commit, and the `xprof-rs` from PyPI. The exit status is 1 on a miss.
"""

import argparse
import gzip
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
import shapes

from support import corpus

SCRIPTS = Path(sys.executable).parent
OURS = SCRIPTS / "opledger"
REAL = {
    "maxtext": corpus.ROOT.parent / "field/nvidia-maxtext-h100",
    "v6e": corpus.ROOT / "tpu-v6e-inference",
}
# How many times as fast as Events DB, or for a real capture as the first release.
TARGETS = {"training": 2, "pod": 3, "kernels": 3, "maxtext": 1.3, "v6e": 1.3}


def peer(capture, command_for):
    """The peers cache results beside their input and under TMPDIR, so both are new each time."""
    with tempfile.TemporaryDirectory(dir=capture.parent) as scratch:
        session = Path(scratch, "plugins/profile/run")
        shutil.copytree(capture, session, copy_function=os.link)
        costs = [measure.run(each, env={"TMPDIR": scratch}) for each in command_for(session)]
    return measure.Cost(sum(c.seconds for c in costs), max(c.peak_bytes for c in costs))


def events_db(session):
    """It takes one host at a time."""
    tool = [SCRIPTS / "xprof", "create_events_db"]
    return [[*tool, file, "--bypass_cache"] for file in sorted(session.iterdir())]


def plain_copy(source, folder):
    """Only the xplanes, unzipped, as not every peer reads more."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in source.rglob("*.xplane.pb*"):
        with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as content:
            (folder / file.name.removesuffix(".gz")).write_bytes(content.read())
    return folder


def beside_peers(given):
    captures = {shape: shapes.ensure(given.folder, shape) for shape in shapes.SHAPES}
    captures |= {name: plain_copy(path, given.folder / name) for name, path in REAL.items()}
    rows, verdicts = [], []
    for name, capture in captures.items():
        contenders = {
            "ours": partial(measure.ingest, capture, [OURS]),
            "first": partial(measure.ingest, capture, [given.first_release]),
            "events_db": partial(peer, capture, events_db),
            # Its get_hlo_stats fails on the TPU and generated captures.
            "rs": partial(peer, capture, lambda path: [[given.xprof_rs, "get_kernel_stats", path]]),
        }
        costs = measure.compare(contenders, given.repeats)
        size = sum(file.stat().st_size for file in capture.iterdir())
        rows.append([name, measure.megabytes(size), *costs.values()])
        ours, rival = costs["ours"], "first release" if name in REAL else "Events DB"
        ratio = costs["first" if name in REAL else "events_db"].seconds / ours.seconds
        target = f"{name}: {TARGETS[name]}x as fast as the {rival}"
        verdicts.append((target, f"{ratio:.2f}x", ratio >= TARGETS[name]))
        if name not in REAL:
            most = 1e9 if name == "pod" else costs["events_db"].peak_bytes
            target = f"{name}: at most {measure.megabytes(most)}"
            verdicts.append((target, measure.megabytes(ours.peak_bytes), ours.peak_bytes <= most))
    header = ["Capture", "Input", "opledger", "First release", "Events DB", "xprof-rs"]
    measure.print_table(header, rows)
    return [*verdicts, perfetto(captures["kernels"], given.repeats)]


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
    for shape in shapes.SHAPES:
        usual, large = (shapes.ensure(given.folder, shape, scale) for scale in (1, 10))
        (small,) = measure.compare(
            {shape: partial(measure.ingest, usual, [OURS])}, given.repeats
        ).values()
        cost = measure.ingest(large, [OURS])
        ratio = cost.seconds / small.seconds
        holds = ratio <= 12 and cost.peak_bytes < 2e9
        verdicts.append((f"{shape}: within 12x and 2 GB", f"{ratio:.1f}x, {cost}", holds))
    return verdicts + answers(shapes.ensure(given.folder, "training", 10), given.repeats)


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
    parser.add_argument("--first-release", metavar="PROGRAM")
    parser.add_argument("--xprof-rs", metavar="PROGRAM")
    parser.add_argument("--tenfold", action="store_true", help="ten times each generated capture")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    if not (given.tenfold or (given.first_release and given.xprof_rs)):
        parser.error("give --first-release and --xprof-rs, or --tenfold")
    print(measure.describe_machine("opledger", "duckdb", "xprof"))
    verdicts = tenfold(given) if given.tenfold else beside_peers(given)
    return not measure.print_verdicts(verdicts)


if __name__ == "__main__":
    sys.exit(main())
