"""Self time and wall time on random traces, against plain Python and against XProf.

Times fall on a coarse grid, so ties, shared boundaries and zero durations are common. One trace
holds many cases, each on its own device or thread and under its own scope, so that a failure
names the case.
"""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

import pytest

from support import xprof_oracle as xprof
from support.xprof_oracle import AVERAGES, PERCENTAGES, RATES, TIMES, assert_contains
from support.xspace import Event, Line, Trace, cpu, event, gpu, host, module, op, ps, thread, tpu

SEEDS = range(3)
CASES = 40
WALL_ERROR_US = 10e-6  # per event


@dataclass(eq=False)
class Span:
    name: str
    start: int
    end: int
    children: list = field(default_factory=list)

    @property
    def duration(self):
        return self.end - self.start

    def runs_at(self, tick):
        return self.start <= tick < self.end


# The reference. It visits every microsecond, which is slow and easy to believe.


def nest(spans):
    """Makes each span a child of the nearest open span that contains it."""
    stack = []
    for span in sorted(spans, key=lambda span: (span.start, -span.duration)):
        while stack and span.end > stack[-1].end:
            stack.pop()
        if stack:
            stack[-1].children.append(span)
        stack.append(span)
    return spans


def less_children(span):
    return max(0, span.duration - sum(child.duration for child in span.children))


def less_union_of_children(span):
    return sum(is_innermost(span, tick) for tick in range(span.start, span.end))


def is_innermost(span, tick):
    return span.runs_at(tick) and not any(child.runs_at(tick) for child in span.children)


def wall_times(spans):
    wall = Counter()
    for tick in range(max(span.end for span in spans)):
        innermost = [span for span in spans if is_innermost(span, tick)]
        for span in innermost:
            wall[span] += Fraction(1, len(innermost))
    return wall


def reference(devices, self_time):
    """The rows of one side by op name, given the spans of each of its devices or threads."""
    rows = defaultdict(Counter)
    for spans in devices:
        wall = wall_times(spans)
        for span in spans:
            rows[span.name].update(
                occurrences=1,
                total_time_us=span.duration,
                self_time_us=self_time(span),
                wall_time_us=wall[span],
            )
        extent = max(span.end for span in spans) - min(span.start for span in spans)
        rows["IDLE"].update(self_time_us=max(0, extent - sum(map(self_time, spans))))
    return rows


def assert_side_equals(db, side, expected, *, wall=True):
    rows = db.sql("FROM framework_op_stats WHERE side = ?", [side]).to_dicts()
    assert sorted(row["op_name"] for row in rows) == sorted(expected)
    for row in sorted(rows, key=lambda row: row["kind"] == "idle"):
        name, wanted = row["op_name"], expected[row["op_name"]]
        columns = ["self_time_us"] if row["kind"] == "idle" else TIMES
        assert {c: row[c] for c in columns} == {c: wanted[c] for c in columns}, name
        if wall and row["kind"] != "idle":
            error = WALL_ERROR_US * wanted["occurrences"]
            assert row["wall_time_us"] == pytest.approx(float(wanted["wall_time_us"]), abs=error), (
                name
            )


# Random cases.


def scattered(rng, horizon):
    """Any intervals at all: mostly partial overlaps."""
    return [tuple(sorted(rng.choices(range(horizon + 1), k=2))) for _ in range(rng.randint(1, 14))]


def nested(rng, start, end, depth=5):
    """Properly nested intervals, whose children may touch each other and their parent's bounds."""
    cuts = sorted(rng.choices(range(start, end + 1), k=2 * rng.randint(1, 2)))
    intervals = []
    for low, high in zip(cuts[::2], cuts[1::2], strict=True):
        intervals.append((low, high))
        if depth and rng.random() < 0.7:
            intervals += nested(rng, low, high, depth - 1)
    return intervals


def chain(rng, horizon):
    """Each interval inside or equal to the last, deeper than any real program."""
    intervals = [(0, horizon)]
    for _ in range(rng.randint(10, 30)):
        low, high = intervals[-1]
        low = min(low + rng.randint(0, 1), high)
        intervals.append((low, max(high - rng.randint(0, 1), low)))
    return intervals


def random_cases(seed, count=CASES):
    rng = random.Random(seed)
    cases = []
    for case in range(count):
        horizon = rng.choice([4, 12, 60])
        intervals = [
            scattered(rng, horizon),
            nested(rng, 0, horizon),
            nested(rng, 0, horizon) + scattered(rng, horizon)[:3],
            chain(rng, horizon),
        ][case % 4]
        if rng.random() < 0.5:
            rng.shuffle(intervals)
        names = [f"case{case}/op{n}" for n in range(len(intervals))]
        cases.append([Span(rng.choice(names), *interval) for interval in intervals])
    return cases


def as_op(span, opcode="tanh", **details):
    name = span.name.replace("/", ".")
    return op(name, span.start, span.end, opcode=opcode, op_name=span.name, **details)


def together(traces):
    return sum(traces, Trace())


@pytest.mark.parametrize("seed", SEEDS)
def test_tpu_ops_nest_by_containment(db, capture, seed):
    cases = random_cases(seed)
    trace = together(tpu(*map(as_op, spans), device=n) for n, spans in enumerate(cases))
    db.ingest(capture(trace))
    assert_side_equals(db, "device", reference(map(nest, cases), less_children))


@pytest.mark.parametrize("seed", SEEDS)
def test_gpu_kernels_never_nest_and_share_wall_time_across_streams(db, capture, seed):
    cases, rng = random_cases(100 + seed), random.Random(seed)
    trace = together(
        gpu(*(as_op(span, line=rng.randrange(3)) for span in spans), device=n)
        for n, spans in enumerate(cases)
    )
    db.ingest(capture(trace))
    assert_side_equals(db, "device", reference(cases, less_children))


def as_thread(name, spans):
    return thread(name, *(event(f"{span.name}:MatMul", span.start, span.end) for span in spans))


@pytest.mark.parametrize("seed", SEEDS)
def test_host_ops_nest_within_their_thread(db, capture, seed):
    cases = random_cases(200 + seed)
    db.ingest(capture(host(*(as_thread(f"worker/{n}", spans) for n, spans in enumerate(cases)))))
    assert_side_equals(db, "host", reference(map(nest, cases), less_children), wall=False)


def crosses(spans):
    return any(a.start < b.start < a.end < b.end for a in spans for b in spans)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("crossing", [False, True], ids=["nested", "crossing"])
def test_host_wall_time_goes_to_the_innermost_ops(db, capture, seed, crossing):
    cases = [spans for spans in random_cases(300 + seed, count=24) if crosses(spans) == crossing]
    db.ingest(capture([host(as_thread("main", spans)) for spans in cases]))
    assert_side_equals(db, "host", reference(map(nest, cases), less_children))


def random_program(rng, scope, depth=3):
    """A call graph, as a list of (name, opcode, body)."""
    program = []
    for n in range(rng.randint(1, 3)):
        name = f"{scope}/op{n}"
        if depth and rng.random() < 0.5:
            opcode = rng.choice(["while", "call", "conditional"])
            program.append((name, opcode, random_program(rng, name, depth - 1)))
        else:
            program.append((name, "tanh", []))
    return program


def execute(rng, program, start, end, inside=None):
    """Yields (span, opcode, container) for a run of `program` between `start` and `end`.

    Instructions overlap freely, but each finishes before it starts again.
    """
    for name, opcode, body in program:
        cuts = sorted(rng.choices(range(start, end + 1), k=2 * rng.randint(1, 2)))
        for low, high in zip(cuts[::2], cuts[1::2], strict=True):
            span = Span(name, low, high)
            if inside:
                inside.children.append(span)
            yield span, opcode, inside and inside.name.replace("/", ".")
            yield from execute(rng, body, low, high, span)


@pytest.mark.parametrize("seed", SEEDS)
def test_cpu_containers_take_their_children_from_the_call_graph(db, capture, seed):
    rng = random.Random(400 + seed)
    devices, traces = [], []
    for case in range(CASES // 2):
        program = random_program(rng, f"case{case}")
        # Two devices run each program, twice and at once, so time alone cannot tell whose child
        # an op is.
        for device in (2 * case, 2 * case + 1):
            spans, thunks = [], []
            for run_id in (2 * case + 1, 2 * case + 2):
                for span, opcode, inside in execute(rng, program, 0, rng.choice([12, 60])):
                    details = {"inside": inside, "run_id": run_id, "program_id": case + 1}
                    returns = rng.choice([None, rng.randint(span.start, span.end)])
                    spans.append(span)
                    thunks.append(
                        as_op(span, opcode, line=rng.randrange(3), returns=returns, **details)
                    )
            devices.append(spans)
            traces.append(cpu(*thunks, device=device))
    db.ingest(capture(together(traces)))
    assert_side_equals(db, "device", reference(devices, less_union_of_children))


# Against XProf itself.

PROGRAM_IDS = [7, 2**63 + 12345]


def loop_nest(rng, scope, depth):
    """A program as a list of (instruction, op name, body), where only loops have a body."""
    program = []
    for n in range(rng.randint(2, 3)):
        if depth and (n == 0 or rng.random() < 0.3):
            body = loop_nest(rng, f"{scope}/while/body", depth - 1)
            program.append((f"while.{rng.getrandbits(30)}", f"{scope}/while", body))
        else:
            op_name = rng.choice([f"{scope}/dot_general", f"{scope}/tanh", "jit(f)/add", ""])
            program.append((f"fusion.{rng.getrandbits(30)}", op_name, []))
    return program


def run_on_tpu(rng, program, program_id, now):
    """The ops of one execution that starts at `now`, and the time it ends."""
    ops = []
    for name, op_name, body in program:
        now += rng.choice([0, 0, rng.uniform(0, 3)])
        start, inner = now, []
        for _ in range(rng.randint(1, 3) if body else 0):
            iteration, now = run_on_tpu(rng, body, program_id, now)
            inner += iteration
        now += rng.choice([0, rng.uniform(0, 2)]) if body else rng.uniform(0.001, 20)
        costs = random.Random(name)
        metadata = {
            "flops": costs.choice([0, costs.getrandbits(34)]),
            "model_flops": costs.choice([0, costs.getrandbits(34)]),
            "bytes_accessed": costs.choice([0, costs.getrandbits(30)]),
        }
        # The device's own clock runs faster than the ordinary one, and is the one that counts.
        device_start, device_end = ps(0.9 * start), ps(0.9 * now)
        made = op(
            name,
            start,
            now,
            op_name=op_name,
            program_id=program_id,
            metadata=metadata,
            device_offset_ps=device_start,
            device_duration_ps=device_end - device_start,
        )
        ops += [made, *inner]
    return ops, now


def tpu_core(rng, programs, device, with_steps):
    items, steps, copies, now = [], [], [], rng.uniform(5, 50)
    for run_id, program_id in enumerate(rng.choices(PROGRAM_IDS, k=3), 1):
        ops, end = run_on_tpu(rng, programs[program_id], program_id, now)
        items += [module(now, end, program_id=program_id, run_id=run_id), *ops]
        steps.append(Event(str(run_id), now - 2, end + 2))
        copies.append(Event("copy-start.1", now, end + 100, {"_a": 1}, {"tf_op": "jit(f)/copy:"}))
        now = end + rng.uniform(5, 30)
    lines = [Line("Async XLA Ops", copies), *([Line("Steps", steps)] if with_steps else [])]
    return tpu(*items, *lines, device=device)


def assert_agrees_with_xprof(db, folder, columns):
    db.ingest(folder)
    for view, idle in [("framework_op_stats", True), ("framework_op_stats_no_idle", False)]:
        ours, theirs = (
            db.sql(f"FROM {view}").to_dicts(),
            xprof.framework_op_stats(folder, idle=idle),
        )
        assert_contains(ours, theirs, key=["side", "op_name"], columns=columns)
        assert len(ours) == len(theirs)
    ours, theirs = db.sql("FROM hlo_op_stats").to_dicts(), xprof.hlo_op_stats(folder)
    assert_contains(ours, theirs, key=["program_id", "hlo_op"], columns=["category", *TIMES])
    assert len(ours) == len(theirs)


@pytest.mark.parametrize("seed", range(4))
def test_tpu_loops_on_several_hosts_agree_with_xprof(db, capture, seed):
    rng = random.Random(500 + seed)
    programs = {program_id: loop_nest(rng, "jit(f)", depth=3) for program_id in PROGRAM_IDS}
    hosts = [
        together(tpu_core(rng, programs, device, with_steps=seed % 2) for device in range(2))
        for _ in range(3)
    ]
    columns = ["rank", "op_type", *TIMES, *AVERAGES, *PERCENTAGES, *RATES]
    assert_agrees_with_xprof(db, capture(hosts), columns)


@pytest.mark.parametrize("seed", range(2))
def test_overlapping_tpu_ops_agree_with_xprof(db, capture, seed):
    cases = random_cases(600 + seed, count=24)
    planes = [tpu(*map(as_op, spans), device=n % 8) for n, spans in enumerate(cases)]
    hosts = [together(planes[n : n + 8]) for n in range(0, len(planes), 8)]
    assert_agrees_with_xprof(db, capture(hosts), ["rank", "op_type", *TIMES, *PERCENTAGES])
