"""What a timeline holds, and which stretch of it a finding leads to."""

from collections import Counter

import pytest

import opledger
from opledger.api.analysis.timeline import Stretch, is_on_timeline
from opledger.api.display import of_steps, of_timeline, phrases
from opledger.api.selects import one_run, steps
from opledger.api.selects.timeline import SLOTS
from opledger.api.workbench import Workbench
from support import corpus, jobs, loops, released, reports
from support.lakes import export
from support.work import matmul, training
from support.workloads import ops_from
from support.xspace import module, tpu


@pytest.fixture
def bench(db):
    return Workbench(db.path)


def times_us(timeline, only_marked=False):
    found = Counter()
    for row in timeline.device_boxes.records():
        if row["is_marked"] or not only_marked:
            found[row["kind"]] += row["time_ns"] / 1e3
    return dict(found)


@pytest.mark.parametrize("dialect", ["torch", "gpu", "tpu"])
def test_a_timeline_has_the_parts_of_its_step(bench, tmp_path, dialect):
    loop = loops.Loop(pause_us=3000, layers=30)  # whose small ops are too short to be drawn
    (run,) = bench.ingest(loops.write(loop, dialect, tmp_path / "capture"))
    parts = bench.sql(
        "SELECT part, sum(time_us) FROM step_breakdown WHERE step = 2 AND part <> 'idle: device' "
        "GROUP BY part"
    )
    timeline = bench.timeline(run, Stretch(2))
    assert times_us(timeline) == pytest.approx(dict(parts.rows()), abs=0.5)
    assert timeline.length_ns / 1e3 == pytest.approx(loop.step_us)
    assert max(timeline.device_boxes.column("pieces")) > 1


def test_a_gap_lies_under_the_annotation_that_caused_it(bench):
    jobs.store(bench, training(matmul(time=1000), gap=3000, doing="load"), "slow")
    thread, device = of_timeline.lanes(bench.timeline(bench.run(), Stretch(1)), "").lanes
    (call,) = (box for box in thread.boxes if box.label == "load")
    (gap,) = (box for box in device.boxes if box.label == "annotation: load")
    (op,) = (box for box in device.boxes if box.op_name)
    assert (op.start, op.end, op.fills[0].name) == (0, 0.25, "matmul")
    assert (call.start, call.end) == (gap.start, gap.end) == (0.25, 1)


def test_a_loop_is_drawn_behind_its_body_and_counts_only_its_own_time(bench):
    jobs.store(bench, jobs.tpu_job(devices=1), "scan")
    timeline = bench.timeline(bench.run(), Stretch(2))
    assert sum(time for part, time in times_us(timeline).items() if "idle" not in part) == 130
    names = [box.op_name for box in of_timeline.lanes(timeline, "").lanes[-1].boxes]
    assert names.index("jit(f)/scan/while") < names.index("jit(f)/scan/while/body/add")


def test_many_short_ops_make_few_boxes_until_one_zooms_in(bench):
    ops, end = ops_from(0, [(f"add.{n % 7}", f"jit(f)/add{n % 7}", 1) for n in range(20_000)])
    jobs.store(bench, tpu(module(0, end), *ops), "dense")
    whole = bench.timeline(bench.run(), Stretch())
    assert whole.device_boxes.height == SLOTS
    assert sum(times_us(whole).values()) == 20_000
    near = bench.timeline(bench.run(), Stretch(zoom_us=(7000.5, 7003)))
    assert [(r["name"], r["from_ns"], r["to_ns"]) for r in near.device_boxes.records()] == [
        ("jit(f)/add0", 0, 500),
        ("jit(f)/add1", 500, 1500),
        ("jit(f)/add2", 1500, 2500),
    ]


def test_a_late_host_comes_first_with_its_calls(bench, capture):
    ranks = [jobs.tpu_process(0, (0, 100)), jobs.tpu_process(1, (150, 100))]
    (run,) = bench.ingest(capture(ranks))
    (finding,) = bench.findings().filter(code="straggler").to_dicts()
    timeline = bench.timeline(run, bench.stretch_of(run, finding))
    assert [device["host"] for device in timeline.devices] == ["rank1", "rank0"]
    lanes = of_timeline.lanes(timeline, "").lanes[-2:]
    late, early = (
        min(box.start for box in lane.boxes if box.label == "dot_general") for lane in lanes
    )
    assert (late - early) * timeline.length_ns == pytest.approx(150_000)
    assert "next_batch" in timeline.host_boxes.column("name")


def test_of_ranks_that_are_late_in_turn_each_is_seen_late_and_none_is_blamed(bench):
    (run,) = bench.ingest(corpus.case("torch-ranks-pause"))
    findings = bench.findings().to_dicts()
    assert [finding["host"] for finding in findings] == [None] * len(findings)
    stretch = bench.stretch_of(run, findings[0])
    timeline = bench.timeline(run, stretch)
    calls = timeline.host_boxes.records()
    pause = max(c["to_ns"] - c["from_ns"] for c in calls if c["name"] == "FSDP::pre_forward")
    assert pause == pytest.approx(6e6, rel=0.02)
    for host in timeline.hosts:
        from_its_side = bench.timeline(run, stretch._replace(host=host))
        assert times_us(from_its_side) == pytest.approx(times_us(timeline))
    assert times_us(timeline)["idle: annotation"] > 5900


@pytest.mark.parametrize(
    "name",
    ["checkpoints", "dp4-recompile", "torch-item-sync", "torch-ranks-pause", "torch-pipeline"],
)
def test_each_finding_leads_to_a_stretch_that_shows_it(bench, name):
    (run,) = bench.ingest(corpus.case(name))
    findings = list(filter(is_on_timeline, bench.findings().to_dicts()))
    assert findings
    for finding in findings:
        timeline = bench.timeline(run, bench.stretch_of(run, finding))
        marked_us = sum(times_us(timeline, only_marked=True).values()) / len(timeline.devices)
        assert marked_us >= 0.5 * finding["time_us"], finding["code"]


def test_a_run_without_a_timeline_says_why(bench, tmp_path):
    def why(ledger, name):
        with pytest.raises(opledger.OpledgerError) as refusal:
            ledger.timeline(ledger.run(name), Stretch())
        return str(refusal.value)

    jobs.store(bench, jobs.tpu_job(), "tpu")
    lake = Workbench(f"{tmp_path}/lake/")
    export(bench, lake)
    bench.prune("tpu")
    reports.store(bench, "coreml")
    assert "its events were pruned" in why(bench, "tpu")
    assert "does not say when ops ran" in why(bench, "coreml")

    bench.label("tpu", {"a": "b"})
    export(bench, lake)
    assert lake.runs(labels={"a": "b"}).height == 1
    assert times_us(lake.timeline(lake.run("tpu"), Stretch(2)))["matmul"] == 50

    old = Workbench(released.unpack_warehouse(2, tmp_path / "old.duckdb").path)
    assert "rebuild --outdated" in why(old, "base")
    old.rebuild("base")
    assert times_us(old.timeline(old.run("base"), Stretch()))


def test_among_many_steps_the_longest_stands_for_its_neighbours(bench, tmp_path):
    loop = loops.Loop("inference", steps=450, layers=1, scales=(1,) * 149 + (9,))
    (run,) = bench.ingest(loops.write(loop, "tpu", tmp_path / "capture"))
    tables = (bench.table(query(run.run_id)) for query in (steps.bars, steps.left_out))
    (facts,) = bench.table(one_run.rows("runs", run.run_id)).records()
    (chart,) = of_steps.each_step(*tables, facts)
    assert len(chart.bars) == 150
    assert {149, 299} < {bar.step for bar in chart.bars}
    assert "longest of 3 steps" in chart.notes[-1]


def test_a_range_of_commits_is_named_by_its_ends():
    commits = [letter * 40 for letter in "abc"]
    assert phrases.commit_range(commits) == "one of 3: aaaaaaa to ccccccc"
    assert phrases.commit_range(commits[:1]) == "aaaaaaa"
