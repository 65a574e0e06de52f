"""Following a model over time, and telling lasting shifts from noise."""

import json
import random

import pytest
import sqlglot

from opledger import OpledgerError
from opledger.api.analysis import levels
from opledger.sql.engine import catalog
from support.economy import rounds
from support.histories import add_runs
from support.xspace import module, op, tpu

TRIALS = rounds(300, 1000)
BEFORE = {"block/attention/dot": 60, "block/mlp/dot": 40}
AFTER = BEFORE | {"block/mlp/dot": 55, "head/exp": 5}


def column(found, name):
    return found.rows[name].to_list()


def noisy(rng, count, level=1.0):
    return [level * rng.gauss(1, 0.02) for _ in range(count)]


def starts(values):
    return [level.members[0] for level in levels.analyse(values).levels[1:]]


def test_an_8_percent_shift_in_30_runs_is_found_to_within_one_run():
    rng, hits = random.Random(1), 0
    for _ in range(TRIALS):
        at = rng.randint(5, 25)
        found = starts(noisy(rng, at) + noisy(rng, 30 - at, 1.08))
        hits += len(found) == 1 and abs(found[0] - at) <= 1
    print(f"found: {hits / TRIALS:.1%}")
    assert hits >= 0.97 * TRIALS


@pytest.mark.parametrize("outlier", [1, 1.08, 1.5])
def test_noise_and_a_lone_outlier_are_not_shifts(outlier):
    rng, alarms = random.Random(2), 0
    for _ in range(TRIALS):
        values = noisy(rng, 30)
        values[rng.randrange(30)] *= outlier
        alarms += bool(starts(values))
    print(f"false shifts with an outlier of {outlier}: {alarms / TRIALS:.1%}")
    assert alarms <= 0.02 * TRIALS


def test_a_short_regression_in_a_long_history_has_a_start_and_an_end():
    rng = random.Random(3)
    assert starts(noisy(rng, 900) + noisy(rng, 6, 1.2) + noisy(rng, 900)) == [900, 906]


def test_a_shift_names_its_first_run_and_the_ops_behind_it(db, cli):
    add_runs(db, [BEFORE] * 2 + [{"block/mlp/dot": 300}] + [BEFORE] * 3 + [AFTER] * 4)
    (shift,) = db.history("gpt").shifts
    assert (shift.previous_run.name, shift.run.name) == ("r5", "r6")
    assert (shift.before_us, shift.after_us) == (100, 120)
    assert "block/mlp/dot" in shift.ops["name"][0]
    rows = json.loads(cli("history", "--model", "gpt", "--format", "json").stdout)
    assert [row["name"] for row in rows if row["is_change_point"]] == ["r6"]
    assert [row["name"] for row in rows if row["is_outlier"]] == ["r2"]
    assert "Shift at r6: 100 µs to 120 µs (+20.0%)" in cli("history", "--model", "gpt").stdout


def test_an_op_scope_or_category_is_followed(db):
    add_runs(db, [BEFORE] * 3 + [AFTER] * 3)
    for part, before, after in [
        ({"op": "jit(f)/block/mlp/dot"}, 40, 55),
        ({"op": "ATTENTION"}, 60, 60),
        ({"scope": "block"}, 100, 115),
        ({"category": "exp"}, 0, 5),
    ]:
        found = db.history("gpt", **part)
        assert column(found, "value_us") == [before] * 3 + [after] * 3
        assert [shift.run.name for shift in found.shifts] == ["r3"] * (before != after)


def test_only_comparable_runs_share_a_series(db):
    add_runs(db, [500] * 2, device_kind="H100")
    add_runs(db, [100] * 2, labels={"branch": "main"})
    add_runs(db, [100])
    add_runs(db, [100], basis="capture")
    found = db.history("gpt")
    assert column(found, "name") == ["r2", "r3", "r4"]
    assert "Left out 2 run(s) on 1 x H100" in found.warnings[0]
    assert "too short to judge" in found.warnings[-1]
    assert found.noise_pct is None
    assert column(db.history("gpt", device_kind="h100"), "name") == ["r0", "r1"]
    assert column(db.history("gpt", labels={"branch": "main"}), "name") == ["r2", "r3"]


def test_a_change_in_the_newest_run_is_not_yet_a_shift(db):
    add_runs(db, [100] * 8 + [150])
    found = db.history("gpt")
    assert found.shifts == []
    assert "r8, stands apart" in found.warnings[0]


def test_runs_without_steps_are_listed_and_not_judged(db):
    add_runs(db, [100] * 6, basis="capture")
    found = db.history("gpt", op="dot")
    assert column(found, "value_us") == [None] * 6
    assert "no steps" in found.warnings[0]


def test_what_cannot_be_found_is_explained(db):
    add_runs(db, [BEFORE])
    for filters, message in [
        ({"model": "gtp"}, "Did you mean gpt"),
        ({"labels": {"a": "b"}}, "No run of 'gpt' has"),
        ({"op": "dot"}, "block/attention/dot, block/mlp/dot"),
        ({"scope": "blokc"}, "Did you mean block"),
        ({"op": "mlp", "scope": "mlp"}, "one thing at a time"),
    ]:
        with pytest.raises(OpledgerError, match=message):
            db.history(**{"model": "gpt"} | filters)


def test_the_views_add_up_to_an_ingested_runs_step_time(db, capture):
    items = []
    for n in range(4):
        items += [
            module(20 * n, 20 * n + 10, run_id=n),
            op("dot.1", 20 * n, 20 * n + 7, op_name="jit(f)/mlp/dot"),
            op("add.2", 20 * n + 7, 20 * n + 10, op_name="jit(f)/add"),
        ]
    db.ingest(capture(tpu(*items)), model="gpt")
    assert column(db.history("gpt", scope="mlp"), "value_us") == [pytest.approx(7)]
    for view in ("op_history", "scope_history", "category_history"):
        assert db.sql(f"SELECT sum(wall_time_per_step_us) FROM {view}").item() == pytest.approx(10)
        select, strict = catalog.views()[view].select, sqlglot.ErrorLevel.RAISE
        assert sqlglot.transpile(select, "duckdb", "spark", unsupported_level=strict)
