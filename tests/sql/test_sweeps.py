"""The sweeps agree with loops that follow their definitions."""

import random
from collections import Counter

import duckdb
import pytest

from opledger.sql.sweeps import columns, containers, leads, parents, stretches

LAYERS = ("outer", "inner")
each_seed = pytest.mark.parametrize("seed", range(8))


@pytest.fixture
def stage(monkeypatch):
    for module in (columns, containers, stretches):
        monkeypatch.setattr(module, "BATCH_ROWS", 16)
    with duckdb.connect() as connection:
        yield connection


def fill(stage, table, declared, rows):
    stage.execute(f"CREATE TABLE {table} ({declared})")
    for row in rows:
        stage.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def rows_in(batches, *names):
    return Counter(
        row for each in batches for row in zip(*(each[n].tolist() for n in names), strict=True)
    )


def intervals(rng, count):
    """On so few times that many begin or end together, overlap in part, or are empty."""
    return [(start, start + rng.randrange(12)) for start in rng.choices(range(-5, 30), k=count)]


def fill_ranges(stage, rng):
    """Thread 2 has none, and thread 0 only one layer."""
    places = [(0, "inner"), (1, "inner"), (1, "outer")]
    rows = [
        (*(place := rng.choice(places)), number, 100 + number, start, end, place[1] == "outer")
        for number, (start, end) in enumerate(intervals(rng, 40))
    ]
    declared = (
        f"thread_id INT, layer ENUM{LAYERS}, id INT, kind INT, start_ps BIGINT, end_ps BIGINT, "
        "hides_inner BOOL"
    )
    fill(stage, "ranges", declared, rows)
    return rows


def counted(rows, thread, layer):
    own = [(start, -end, n) for *place, n, _, start, end, _ in rows if place == [thread, layer]]
    own = [(start, -end, n) for start, end, n in sorted(own) if -end > start]
    if layer == "inner":
        return own
    return [each for at, each in enumerate(own) if all(each[1] > end for _, end, _ in own[:at])]


def walk(ranges):
    """With a stack: the innermost range at each time, and each range's parent."""
    stack, innermost, above = [-1], {}, {}
    for now in range(-10, 60):
        del stack[len(stack) - sum(end == now for _, end, _ in ranges) :]
        for number in (number for start, _, number in ranges if start == now):
            above[number] = stack[-1]
            stack.append(number)
        innermost[now] = stack[-1]
    return innermost, above


@each_seed
def test_a_stretch_has_the_innermost_range_of_each_layer(stage, seed):
    rng = random.Random(seed)
    rows = fill_ranges(stage, rng)
    asked = [(rng.randrange(3), a, z + 1, n) for n, (a, z) in enumerate(intervals(rng, 60))]
    fill(stage, "asked", "thread_id INT, from_ps BIGINT, to_ps BIGINT, number INT", asked)
    expected = Counter()
    for thread, since, until, number in asked:
        layers = [counted(rows, thread, layer) for layer in LAYERS]
        edges = {edge for ranges in layers for each in ranges for edge in each[:2]}
        for now in {since} | (edges & set(range(since, until))):
            start = max((edge for edge in edges if edge <= now), default=-(1 << 61))
            end = min((edge for edge in edges if edge > now), default=1 << 61)
            expected[number, start, end, *(walk(ranges)[0][now] for ranges in layers)] += 1
    found = stretches.sweep(stage, "ranges", "asked")
    assert rows_in(found, "number", "start_ps", "end_ps", "outer_id", "inner_id") == expected


@each_seed
def test_a_parent_is_the_range_that_was_innermost(stage, seed):
    rows = fill_ranges(stage, random.Random(seed))
    expected = Counter(
        pair
        for thread in (0, 1)
        for layer in LAYERS
        for pair in walk(counted(rows, thread, layer))[1].items()
    )
    assert rows_in(parents.sweep(stage, "ranges"), "id", "parent_id") == expected


@each_seed
def test_a_span_meets_the_containers_above_it_until_one_holds_it(stage, seed):
    rng = random.Random(seed)
    spans = [
        (n % 2, 7, n, start, start, end, n < 2 or rng.random() < 0.5)
        for n, (start, end) in enumerate(intervals(rng, 60))
    ]
    declared = (
        "track_id BIGINT, lane_id INT, span_id BIGINT, order_ps BIGINT, start_ps BIGINT, "
        "end_ps BIGINT, is_container BOOL"
    )
    fill(stage, "spans", declared, spans)
    expected, stacks = Counter(), {0: [], 1: []}
    for track, _, n, _, start, end, contains in sorted(spans, key=lambda s: (s[4], -s[5], s[2])):
        stack = stacks[track]
        for parent, parent_end in reversed(stack):
            if end <= parent_end or start < parent_end:
                expected[parent, start, end, end <= parent_end] += 1
            if end <= parent_end:
                break
        if contains:
            stack[:] = [*(each for each in stack if each[1] >= end), (n, end)]
    found = containers.sweep(stage, "spans")
    assert rows_in(found, "parent_id", "start_ps", "end_ps", "is_inside") == expected


@each_seed
def test_a_lead_grows_with_waits_and_shrinks_to_nothing(stage, seed):
    rng = random.Random(seed)
    changes = [
        (n % 2, n, None, is_wait := rng.random() < 0.2, n, rng.randrange(30) if is_wait else -5)
        for n in range(80)
    ]
    declared = "series_id INT, at_ps INT, gap_ps INT, is_wait BOOL, id INT, change_ps BIGINT"
    fill(stage, "changes", declared, rng.sample(changes, len(changes)))
    expected, lead, last_wait = Counter(), Counter(), {}
    for series, _, _, is_wait, number, change in changes:
        if is_wait:
            last_wait[series] = number
        elif lead[series]:
            expected[number, lead[series], last_wait[series]] += 1
        lead[series] = max(lead[series] + change, 0)
    assert expected
    assert rows_in(leads.sweep(stage, "changes"), "id", "lead_ps", "wait_id") == expected
