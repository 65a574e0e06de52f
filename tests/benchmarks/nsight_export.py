"""Times `opledger ingest` on an Nsight export of 1 M kernels, beside an xplane of as many.

    python tests/benchmarks/nsight_export.py FOLDER [--tenfold]

Both hold 2,000 kinds of kernel on 4 streams that overlap, each kernel with its launch, and one range
around each 2,000. FOLDER keeps the generated captures. The exit status is 1 on a miss.
"""

import argparse
import multiprocessing
import sys
from functools import partial
from pathlib import Path

import measure
import shapes

from support.nsight import LAUNCH, Export, global_id

KERNELS, KINDS, STREAMS, GAP_NS = 1_000_000, 2_000, 4, 15_000


def write(path, count):
    export, process, thread = Export(), global_id(7), global_id(7, 7)
    names = [export.string(f"loop_fusion_{n}") for n in range(KINDS)]
    lengths = [shapes.Fusion(n).duration_ps // 1000 for n in range(KINDS)]
    launch = export.string("cudaLaunchKernel_v7000")

    def kernel(n):
        start = 20_000 + GAP_NS * n
        place = 0, n % STREAMS, n + 1, process
        return (
            start,
            start + lengths[n % KINDS] + n * 7919 % 100,
            *place,
            None,
            names[n % KINDS],
            *LAUNCH,
        )

    export.rows["CUPTI_ACTIVITY_KIND_KERNEL"] = map(kernel, range(count))
    export.rows["CUPTI_ACTIVITY_KIND_RUNTIME"] = (
        (15_000 + GAP_NS * n, 18_000 + GAP_NS * n, thread, n + 1, launch) for n in range(count)
    )
    for step in range(count // KINDS):
        export.range(f"step {step}", 14 + step * KINDS * GAP_NS / 1000, KINDS * GAP_NS / 1000 - 1)
    unfinished = path.with_suffix(".unfinished")
    unfinished.unlink(missing_ok=True)
    export.write(unfinished).rename(path)


def ensure(folder, scale):
    """In a child process, as a measured one inherits this one's peak memory."""
    if not (path := folder / f"nsight-{scale}.sqlite").exists():
        child = multiprocessing.Process(target=write, args=(path, scale * KERNELS))
        child.start()
        child.join()
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tenfold", action="store_true", help="also ten times as many kernels")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print(measure.describe_machine("opledger", "duckdb"))
    captures = {"xplane": shapes.ensure(given.folder, "kernels"), "Nsight": ensure(given.folder, 1)}
    contenders = {name: partial(measure.ingest, path) for name, path in captures.items()}
    xplane, ours = (costs := measure.compare(contenders, given.repeats)).values()
    measure.print_table(["Capture", "Ingest"], costs.items())
    ratio = xplane.seconds / ours.seconds
    verdicts = [
        ("As fast as the xplane", f"{ratio:.2f}x", ratio >= 1),
        ("Under 1.5 GB", measure.megabytes(ours.peak_bytes), ours.peak_bytes < 1.5e9),
    ]
    if given.tenfold:
        large = measure.ingest(ensure(given.folder, 10))
        ratio = large.seconds / ours.seconds
        verdicts.append(("Ten times as many within 12x", f"{ratio:.1f}x, {large}", ratio <= 12))
    sys.exit(not measure.print_verdicts(verdicts))


if __name__ == "__main__":
    main()
