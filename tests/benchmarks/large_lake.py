"""Times commands on a lake of 10,000 runs beside the same on a lake of 10.

    python tests/benchmarks/large_lake.py FOLDER [--runs N]

FOLDER keeps the lakes. The exit status is 1 if `ops` or `diff` takes over twice as long.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import measure
from lake import OPLEDGER, QUERIES, sizes

FEW, OPS = 10, 200
MOST_SLOWDOWN = 2


def ensure(folder, runs):
    lake = folder / f"lake-{runs}"
    if not lake.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            warehouse, draft = Path(scratch, "fleet.duckdb"), Path(scratch, "lake")
            make = f"import fleets; fleets.add_fleet({str(warehouse)!r}, {runs}, {OPS})"
            measure.run(
                [sys.executable, "-c", make], env={"PYTHONPATH": str(Path(__file__).parent)}
            )
            cost = measure.run([*OPLEDGER, "lake", "export", draft, "--db", warehouse])
            print(f"Exporting {runs:,} runs: {cost}")
            draft.rename(lake)
    return lake


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=10_000)
    given = parser.parse_args()
    lakes = {runs: ensure(given.folder, runs) for runs in (FEW, given.runs)}
    print(measure.describe_machine("opledger", "duckdb"))
    rows, holds = [], True
    for name, words in QUERIES.items():
        commands = {n: partial(measure.run, [*OPLEDGER, *words, "--db", lakes[n]]) for n in lakes}
        few, many = measure.compare(commands, 3).values()
        ratio = many.seconds / few.seconds
        holds &= ratio <= MOST_SLOWDOWN or name not in ("ops", "diff")
        rows.append([name, few, many, f"{ratio:.2f}x"])
    measure.print_table(["Command", *(f"{runs:,} runs" for runs in lakes), "Ratio"], rows)
    large = lakes[given.runs]
    print(f"\nCompacting: {measure.run([*OPLEDGER, 'lake', 'compact', large])}")
    newest = max((large / "data/index").iterdir(), key=lambda folder: folder.stat().st_mtime)
    print(f"Index: {measure.megabytes(sum(sizes(newest)))}. Files: {len(sizes(large)):,}.")
    return not holds


if __name__ == "__main__":
    sys.exit(main())
