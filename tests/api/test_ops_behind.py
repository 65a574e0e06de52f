"""The ops that make up a row of a diff."""

import pytest

from opledger.api.selects import changes
from support import jobs
from support.workloads import ops_from
from support.xspace import tpu


def store(db, name, ops):
    jobs.store(db, tpu(*ops_from(0, ops)[0]), name)


@pytest.mark.parametrize("by", ["op", "scope", "class", "type", "category"])
def test_the_ops_behind_each_row_add_up_to_it(db, by):
    shared = [("all-reduce.3", "jit(f)/mlp/dot_general", 7), ("add.9", "jit(f)/add", 2)]
    store(
        db,
        "base",
        [("dot.1", "jit(f)/mlp/dot_general", 30), ("dot.2", "jit(f)/a/b/old", 9), *shared],
    )
    store(
        db,
        "run",
        [("dot.1", "jit(f)/mlp/dot_general", 50), ("dot.2", "jit(f)/a/b/new", 11), *shared],
    )
    diff = db.diff("base", "run", by=by)
    rows = [row for row in diff.table.records() if row["matched_by"] != "idle"]
    assert len(rows) > 1
    for row in rows:
        query = changes.ops_behind(diff.base.run_id, diff.run.run_id, by, row["name"])
        behind = db.sql(query.text, query.parameters)
        for side in ("base_us", "new_us"):
            assert behind[side].sum() == pytest.approx(row.get(f"subtree_{side}", row[side]))


def test_numbered_instructions_are_not_named_after_one_of_them(db):
    store(db, "base", [("copy.1", "", 1), ("copy.2", "", 10), ("dot.3", "jit(f)/dot_general", 5)])
    store(db, "run", [("copy.19", "", 1), ("copy.20", "", 90), ("dot.3", "jit(f)/dot_general", 5)])
    assert db.diff("base", "run").rows.select("name", "delta_us").row(0) == ("copy", 80)
