"""Times our own JSON streaming and table layout against the libraries that could replace them.

The exit status is 1 if a library is within 20% of ours, in which case ours should go.
"""

import contextlib
import gzip
import io
import statistics
import sys
import tempfile
import time
from pathlib import Path

import fleets
import ijson
import json_trace
import rich.console
import rich.table
import rich.text
from measure import describe_machine, print_table

from opledger.api.display import cells
from opledger.api.tables import Table
from opledger.app.cli.output import Format, Printer
from opledger.ingest.readers import text, unpacking
from opledger.ingest.readers.chrome import json_stream

ROUNDS = 3
LEAST_RATIO = 1.2


def our_records(path):
    return sum(map(len, json_stream.records(text.pieces(unpacking.chunks_of(path)))))


def ijson_records(path):
    """With its C backend, and spared the decoding of other encodings that ours includes."""
    with gzip.open(path) as file:
        items = ijson.get_backend("yajl2_c").items(file, "traceEvents.item", use_float=True)
        return sum(1 for _ in items)


def ops_table(count):
    columns = ["rank", "op_name", "occurrences", "total_time_us", "self_time_us", "self_pct"]
    return Table(columns, [(n, fleets.op_name(n), 40, 3.5 * n, 1.5 * n, 0.1) for n in range(count)])


def our_lines(table):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        Printer(Format.TABLE).table(table)
    return len(out.getvalue().splitlines())


def rich_lines(table):
    drawn = rich.table.Table(*map(cells.heading, table.columns), box=None)
    for row in table.rows:
        drawn.add_row(*map(rich.text.Text, map(cells.readable, table.columns, row)))
    out = io.StringIO()
    rich.console.Console(file=out, width=1000).print(drawn)
    return len(out.getvalue().splitlines())


def race(given, *contenders):
    """The median seconds of each. They take turns, and must give the same result."""
    times, results = {each: [] for each in contenders}, set()
    for _ in range(ROUNDS):
        for each in contenders:
            started = time.perf_counter()
            results.add(each(given))
            times[each].append(time.perf_counter() - started)
    assert len(results) == 1, results
    return [statistics.median(each) for each in times.values()]


def main():
    races = {}
    with tempfile.TemporaryDirectory() as folder:
        for case, (plane, events) in json_trace.CASES.items():
            json_trace.write(path := Path(folder, "trace.json.gz"), plane, events)
            races[f"ijson, 1 M {case.upper()} events"] = race(path, our_records, ijson_records)
    for count in (25, 20_000):
        races[f"Rich, {count:,} rows"] = race(ops_table(count), our_lines, rich_lines)
    print(describe_machine("ijson", "rich"))
    rows = [[name, f"{a:.3f} s", f"{b:.3f} s", f"{b / a:.1f}"] for name, (a, b) in races.items()]
    print_table(["", "Ours", "The library", "Ratio"], rows)
    return any(theirs < LEAST_RATIO * ours for ours, theirs in races.values())


if __name__ == "__main__":
    sys.exit(main())
