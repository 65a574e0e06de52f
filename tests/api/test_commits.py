"""Runs by commit, and a model's several series."""

import gzip
import json
import os
import random
from datetime import datetime

import pytest

from opledger import OpledgerError, UnknownRunError
from opledger.api.analysis import levels
from opledger.sql import warehouse
from support.histories import add_runs

A, B, C, D = ("c0ffee" + letter * 34 for letter in "abcd")


def at(db, commit, times, **labels):
    add_runs(db, times, labels={"git_commit": commit} | labels)


def test_a_run_may_be_named_by_its_commit(db, cli):
    at(db, A, [100, 101])
    add_runs(db, [100], labels={"commit": B[:7]})
    assert [db.run(text).name for text in (A, A[:7].upper(), B)] == ["r1", "r1", "r2"]
    with pytest.raises(UnknownRunError, match="several commits"):
        db.run("c0ffee")
    assert "c0ffeea " in cli("runs").stdout


def test_a_recorded_commit_is_shown_with_its_uncommitted_changes(db, cli):
    add_runs(db, [100])
    with warehouse.writing(db.path) as connection:
        for fact in (("git_commit", A), ("git_dirty", "true")):
            connection.execute("INSERT INTO _properties SELECT run_id, ?, ? FROM _runs", fact)
    assert db.runs().select("git_commit", "git_dirty").rows() == [(A, True)]
    assert "c0ffeea+" in cli("history", "--model", "gpt").stdout


def test_a_shift_names_the_last_good_commit_and_the_first_bad_one(db, cli):
    at(db, A, [100, 101]), at(db, B, [99]), at(db, C, [130, 131]), at(db, D, [129])
    at(db, B, [100] * 3)  # measured again, as in a bisection
    (shift,) = db.history("gpt").shifts
    assert (shift.previous_commit, shift.commit, shift.run.name) == (B, C, "r3")
    assert (
        "Last good commit: c0ffeeb. First bad commit: c0ffeec."
        in cli("history", "--model", "gpt").stdout
    )


def test_a_shift_within_one_commit_is_not_blamed_on_it(db, cli):
    at(db, A, [100] * 4 + [150] * 4)
    assert "no commit caused it" in cli("history", "--model", "gpt").stdout
    assert not db.check("r4").passed


def test_commits_make_a_shifts_place_surer():
    rng, commits, right = random.Random(0), [str(n // 5) for n in range(30)], {False: 0, True: 0}
    for _ in range(300):
        values = [rng.gauss(1, 0.02) * (1.06 if n >= 15 else 1) for n in range(30)]
        for known in right:
            found = levels.analyse(values, commits if known else None).levels
            right[known] += [level.members[0] for level in found[1:]] == [15]
    assert right[True] > right[False] + 20


def test_a_slow_commit_does_not_pass_by_being_run_again(db):
    for commit in (A, B, C):
        at(db, commit, [100, 100])
    at(db, D, [120] * 5)
    result = db.check(D)
    assert (result.verdict, result.baseline_us) == ("slower", 100)
    assert "over 5 runs of this commit" in result.reasons[0]


def test_repeats_of_two_commits_settle_what_one_run_of_each_cannot(db):
    at(db, A, [98, 102, 100, 99, 101]), at(db, B, [106, 102, 104, 105, 103])
    diff, check = db.diff(A, B), db.check(B, against=A)
    assert (diff.change_pct < 2, diff.verdict, check.verdict) == (True, "slower", "slower")
    assert "means of 5 and 5 runs" in diff.reasons[0]
    assert db.diff(B, A).verdict == "faster"
    at(db, A, [150])
    assert db.check("latest", against=B).verdict == "slower"


def test_one_odd_run_does_not_hide_a_history(db, cli):
    add_runs(db, [100] * 7)
    add_runs(db, [60], devices=8)
    found = db.history("gpt")
    assert found.series.select("series", "runs", "is_shown").rows() == [(1, 7, True), (2, 1, False)]
    assert found.warnings[0].endswith(
        "8 x TPU v4, trace, basis execution or repeat. Follow them with --series 2."
    )
    rows = json.loads(cli("history", "--model", "gpt", "--series", 2, "--format", "json").stdout)
    assert [row["name"] for row in rows] == ["r7"]
    with pytest.raises(OpledgerError, match="no series 3"):
        db.history("gpt", series=3)
    add_runs(db, [60] * 5, devices=8)
    assert db.history("gpt").rows["device_count"][0] == 8


def test_a_copy_does_not_reverse_captures_that_have_no_clock(db, tmp_path):
    for copied_at, folder in enumerate(("2026_03_02_10_00_00", "2026_03_01_10_00_00")):
        file = tmp_path / "plugins" / "profile" / folder / "host.trace.json.gz"
        file.parent.mkdir(parents=True)
        events = [{"ph": "X", "pid": 1, "tid": 1, "name": folder, "ts": 0, "dur": 1}]
        file.write_bytes(gzip.compress(json.dumps({"traceEvents": events}).encode()))
        os.utime(file, (2e9 + copied_at,) * 2)
    db.ingest(tmp_path / "plugins")
    assert db.run("latest").name.endswith("2026_03_02_10_00_00")
    assert abs(db.runs()["started_at"][0] - datetime(2026, 3, 2, 10)).total_seconds() <= 14 * 3600
