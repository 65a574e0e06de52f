"""What a lake costs per run and per million events: `python tests/benchmarks/lake.py [CAPTURE...]`."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import measure

import opledger

OPLEDGER = [sys.executable, "-m", "opledger"]
QUERIES = {
    "runs": ["runs"],
    "ops": ["ops", "latest"],
    "diff": ["diff", "latest~1", "latest"],
    "rollup": ["sql", "SELECT category, sum(self_time_us) FROM category_stats GROUP BY ALL"],
}


def processor_seconds(*words):
    """User and system time of one whole command, which other work on the machine moves little."""
    before = os.times()
    measure.run([*OPLEDGER, *words])
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def export(warehouse, lake):
    return processor_seconds("lake", "export", lake, "--db", warehouse)


def sizes(lake):
    return [file.stat().st_size for file in lake.rglob("*") if file.is_file()]


def fleet(folder, runs, ops, repeats):
    from fleets import add_fleet

    warehouse, lake = folder / "fleet.duckdb", folder / "fleet"
    add_fleet(warehouse, runs, ops)
    first, again = export(warehouse, lake), export(warehouse, lake)
    files = sizes(lake)
    measure.print_table(
        [f"Each of {runs} runs of {ops} ops", "Export", "Unchanged", "Files", "Size"],
        [
            [
                *("", f"{first / runs * 1e3:.0f} ms", f"{again / runs * 1e3:.0f} ms"),
                *(f"{len(files) / runs:.0f}", f"{sum(files) / runs / 1e3:.0f} kB"),
            ]
        ],
    )
    rows = []
    for name, words in QUERIES.items():
        medians = [
            statistics.median(processor_seconds(*words, "--db", db) for _ in range(repeats))
            for db in (warehouse, lake)
        ]
        rows.append([name, *(f"{seconds:.2f} s" for seconds in medians)])
    measure.print_table(["Command", "Warehouse", "Lake"], rows)


def per_million_events(folder, capture):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        warehouse, lake = Path(scratch, "one.duckdb"), Path(scratch, "lake")
        measure.run([*OPLEDGER, "ingest", capture, "--db", warehouse])
        ledger = opledger.connect(warehouse)
        millions = ledger.sql("SELECT event_count FROM _summaries").item() / 1e6
        seconds = export(warehouse, lake) / millions
        stored = (sum(sizes(lake)) / millions, warehouse.stat().st_size / millions)
    return [capture.name, f"{millions:.1f} M", f"{seconds:.2f} s", *map(measure.megabytes, stored)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=200, help="0 measures only the captures")
    parser.add_argument("--ops", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print(measure.describe_machine("opledger", "duckdb"))
    with tempfile.TemporaryDirectory() as folder:
        if given.runs:
            fleet(Path(folder), given.runs, given.ops, given.repeats)
        if given.captures:
            measure.print_table(
                ["Capture", "Events", "Export per million", "Lake size", "Warehouse size"],
                [per_million_events(folder, capture) for capture in given.captures],
            )


if __name__ == "__main__":
    main()
