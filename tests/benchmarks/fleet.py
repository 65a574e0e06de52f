"""Times whole commands on 2,000 runs of 2,000 ops, and a tree of 200 small captures beside XProf.

    python tests/benchmarks/fleet.py FOLDER

FOLDER caches the large warehouse.
"""

import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import captures
import fleets
import measure
from measure import OP_STATS

from opledger import connect
from support import corpus, xspace

RUNS = OPS = 2000
TREE = 200
SMALL = ["tpu-v4-matmul-1", "amd-jax-gemm", "tpu-v4-matmul-26", "amd-jax-conv-08"]
ROLLUP = "SELECT category, sum(wall_time_us) FROM category_stats GROUP BY ALL"


def opledger(db, *words):
    return measure.run([sys.executable, "-m", "opledger", *words, "--db", db])


def distinct_copy(source, folder, number):
    """The same capture with other content, as a host name is added to it."""
    folder.mkdir(parents=True)
    extra = xspace.XSpace(hostnames=[f"copy{number}"]).SerializeToString()
    (folder / "host0.xplane.pb").write_bytes(source.read_bytes() + extra)
    return folder


def queries(db):
    one_op = "SELECT min(op_key) FROM op_history WHERE run_id = (SELECT min(run_id) FROM runs)"
    op = connect(db).sql(one_op).item()
    commands = {
        "runs": (1, ["runs"]),
        "ops": (1, ["ops", "latest"]),
        "diff": (1, ["diff", "latest~1", "latest"]),
        "history of one op": (1, ["history", "--model", "fleet", "--op", op]),
        "category rollup": (2, ["sql", ROLLUP]),
    }
    costs = measure.compare(
        {name: lambda w=words: opledger(db, *w) for name, (_, words) in commands.items()}, 3
    )
    for name, (limit, _) in commands.items():
        yield (
            f"{name} in under {limit} s",
            f"{costs[name].seconds:.2f} s",
            costs[name].seconds < limit,
        )


def growth(db, scratch):
    shutil.copy(db, full := scratch / "full.duckdb")
    numbers = iter(range(100))

    def ingest(into):
        number = next(numbers)
        folder = distinct_copy(captures.small(), scratch / f"one{number}", number)
        return opledger(into or folder / "new.duckdb", "ingest", folder / "host0.xplane.pb")

    costs = measure.compare({"first": lambda: ingest(None), "last": lambda: ingest(full)}, 5)
    ratio = costs["last"].seconds / costs["first"].seconds
    times = f"{ratio:.2f}x ({costs['last'].seconds:.2f} s and {costs['first'].seconds:.2f} s)"
    yield f"Run {RUNS:,} costs at most 1.5x run 1", times, ratio <= 1.5


def tree(scratch):
    folders = [
        distinct_copy(
            corpus.ROOT / SMALL[n % len(SMALL)] / "host0.xplane.pb", scratch / f"tree/{n}", n
        )
        for n in range(TREE)
    ]

    def ingest():
        with tempfile.TemporaryDirectory(dir=scratch) as empty:
            return opledger(Path(empty, "tree.duckdb"), "ingest", scratch / "tree")

    def convert():
        commands = [[sys.executable, "-c", OP_STATS, each / "host0.xplane.pb"] for each in folders]
        started = time.perf_counter()
        with ThreadPoolExecutor(2) as cores:
            peak = max(cost.peak_bytes for cost in cores.map(measure.run, commands))
        return measure.Cost(time.perf_counter() - started, peak)

    costs = measure.compare({"ours": ingest, "peer": convert}, 5)
    ours, peer = costs["ours"].seconds, costs["peer"].seconds
    times = f"{peer / ours:.2f}x ({ours:.1f} s and {peer:.1f} s)"
    yield f"{TREE} captures at least 3x faster than XProf on both cores", times, peer / ours >= 3


def main(cache):
    db = Path(cache) / "fleet.duckdb"
    if not db.exists():
        fleets.add_fleet(db, RUNS, OPS, model="fleet")
    with tempfile.TemporaryDirectory() as scratch:
        results = [*queries(db), *growth(db, Path(scratch)), *tree(Path(scratch))]
    return not measure.print_verdicts(results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
