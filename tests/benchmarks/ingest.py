"""Times `opledger ingest` and `opledger ops` beside XProf, as whole processes.

    python tests/benchmarks/ingest.py FOLDER [--repeats N] [--only KIND...]

FOLDER caches the large captures, which are made on the first run. The exit status is 1 if a
target is missed.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import captures
import measure
from measure import OP_STATS, Cost, megabytes

SMALL = "small"
SCRIPTS = Path(sys.executable).parent


@dataclass
class Result:
    ingest: Cost
    ops: Cost
    op_stats: Cost
    events_db: Cost
    input_bytes: int
    warehouse_bytes: int

    @property
    def over_events_db(self):
        return self.events_db.seconds / self.ingest.seconds

    @property
    def over_op_stats(self):
        return self.op_stats.seconds / self.ingest.seconds

    @property
    def memory_share(self):
        return self.ingest.peak_bytes / self.events_db.peak_bytes

    @property
    def size_share(self):
        return self.warehouse_bytes / self.input_bytes


def benchmark(capture, repeats):
    with tempfile.TemporaryDirectory() as scratch:
        warehouse = Path(scratch) / "warehouse"
        db = {"OPLEDGER_DB": str(warehouse / "ledger.duckdb")}

        def ingest():
            shutil.rmtree(warehouse, ignore_errors=True)
            warehouse.mkdir()
            return measure.run([SCRIPTS / "opledger", "ingest", capture], env=db)

        def xprof(*command, after=()):
            # XProf caches results beside its input and under TMPDIR, so both are new each time.
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                link = Path(folder) / capture.name
                link.symlink_to(copy)
                return measure.run([*command, link, *after], env={"TMPDIR": folder})

        copy = shutil.copyfile(capture, Path(scratch) / capture.name)
        contenders = {
            "ingest": ingest,
            "ops": lambda: measure.run([SCRIPTS / "opledger", "ops", "latest"], env=db),
            "op_stats": lambda: xprof(sys.executable, "-c", OP_STATS),
            "events_db": lambda: xprof(
                SCRIPTS / "xprof", "create_events_db", after=["--bypass_cache"]
            ),
        }
        return Result(
            **measure.compare(contenders, repeats),
            input_bytes=capture.stat().st_size,
            warehouse_bytes=sum(file.stat().st_size for file in warehouse.rglob("*")),
        )


def targets(results):
    """Yields (target, measured, whether it holds), taking the worst capture for each."""
    if large := [result for kind, result in results.items() if kind != SMALL]:
        mean = statistics.geometric_mean(result.over_events_db for result in large)
        yield "At least 4x faster than Events DB, geometric mean", f"{mean:.2f}x", mean >= 4
        least = min(result.over_events_db for result in large)
        yield "At least 2x faster than Events DB on each", f"{least:.2f}x", least >= 2
        least = min(result.over_op_stats for result in large)
        yield "Faster than op stats on each", f"{least:.2f}x", least > 1
        most = max(result.memory_share for result in large)
        yield "At most half of Events DB's peak memory on each", f"{most:.2f}", most <= 0.5
        most = max(result.size_share for result in large)
        yield "Warehouse smaller than its input on each", f"{most:.2f}", most < 1
    if SMALL in results:
        seconds = results[SMALL].ingest.seconds
        yield "A 1 MB capture ingests in under 1.5 s", f"{seconds:.2f} s", seconds < 1.5
    seconds = max(result.ops.seconds for result in results.values())
    yield "`ops` answers in under 0.7 s on each", f"{seconds:.2f} s", seconds < 0.7


def report(results):
    """Prints the tables and returns whether every target holds."""
    measure.print_table(
        ["Capture", "Input", "Warehouse", "ingest", "ops", "XProf op stats", "XProf Events DB"],
        [
            [
                kind,
                megabytes(r.input_bytes),
                megabytes(r.warehouse_bytes),
                r.ingest,
                r.ops,
                r.op_stats,
                r.events_db,
            ]
            for kind, r in results.items()
        ],
    )
    measure.print_table(
        ["Capture", "Speed / Events DB", "Speed / op stats", "Memory / Events DB", "Size / input"],
        [
            [
                kind,
                f"{r.over_events_db:.2f}x",
                f"{r.over_op_stats:.2f}x",
                f"{r.memory_share:.2f}",
                f"{r.size_share:.2f}",
            ]
            for kind, r in results.items()
        ],
    )
    return measure.print_verdicts(targets(results))


def main():
    kinds = [*captures.EVENTS, SMALL]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the large captures are kept")
    parser.add_argument("--repeats", type=int, default=3, help="timed rounds (default: 3)")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")

    inputs = {
        kind: captures.small() if kind == SMALL else captures.ensure(arguments.folder, kind)
        for kind in arguments.only
    }
    results = {}
    for kind, capture in inputs.items():
        print(f"Measuring {kind}: {capture}", file=sys.stderr)
        results[kind] = benchmark(capture, arguments.repeats)
    print(measure.describe_machine("opledger", "duckdb", "xprof"))
    print(f"Median wall time and peak memory of {arguments.repeats} runs, after one to warm up.")
    sys.exit(0 if report(results) else 1)


if __name__ == "__main__":
    main()
