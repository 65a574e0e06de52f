"""Baselines and histories that take their order from git."""

import json

import pytest

from opledger import OpledgerError
from opledger.ingest.live.environment import describe_checkout
from opledger.sql import warehouse
from support import jobs
from support.histories import add_runs
from support.repositories import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


def measure(db, time, **options):
    """Adds a run of what is checked out, as `record` notes it. Returns its name."""
    add_runs(db, [time], **options)
    run = db.run("latest")
    with warehouse.writing(db.path) as connection:
        for key, value in describe_checkout().items():
            if value is not None:
                connection.execute(
                    "INSERT INTO _properties VALUES (?, ?, ?)", [run.run_id, key, value]
                )
    return run.name


def push(db, repo, *times):
    """A commit and a run for each time. Returns the commits."""
    return [(repo.commit(f"Take {time}"), measure(db, time))[0] for time in times]


def baseline(result):
    return [run.name for run in result.baseline_runs]


@pytest.fixture(params=["at hand", "on another machine"])
def leave(request, monkeypatch, elsewhere):
    return lambda: request.param == "at hand" or monkeypatch.chdir(elsewhere)


def test_a_branch_that_is_pushed_four_times_is_never_its_own_baseline(db, repo, leave):
    push(db, repo, 100, 101, 99)
    repo.git("switch", "-c", "slow")
    push(db, repo, 200, 201, 199, 200)
    leave()
    for against in (None, "main"):
        result = db.check(against=against)
        assert (result.verdict, baseline(result)) == ("slower", ["r0", "r1", "r2"])
        assert "git" not in "".join(result.warnings).lower()


def test_a_slower_branch_that_was_measured_before_is_no_baseline(db, repo, leave):
    push(db, repo, 100, 101, 99)
    repo.git("switch", "-c", "slowest")
    push(db, repo, 300, 301, 299)
    repo.git("switch", "-c", "slow", "main")
    push(db, repo, 160)
    leave()
    assert (db.check().verdict, db.check().baseline_us) == ("slower", 100)
    assert db.history("gpt").rows["name"].to_list() == ["r0", "r1", "r2"]
    assert "Left out 4 run(s) of commits that are not on main" in db.history("gpt").warnings[0]
    assert db.history("gpt", branch="slow").rows["value_us"].to_list() == [100, 101, 99, 160]


def test_a_baseline_ends_at_the_merge_base(db, repo, leave):
    *_, fork = push(db, repo, 100, 100)
    push(db, repo, 50, 50, 50)
    repo.git("switch", "-c", "old", fork)
    push(db, repo, 100)
    leave()
    for against in (None, "main"):
        assert baseline(db.check(against=against)) == ["r0", "r1"]
    assert (db.diff("main", "latest").base.name, db.run("main").name) == ("r1", "r4")


def test_a_merge_is_held_against_the_default_branch_and_not_against_what_it_merges(db, repo, leave):
    push(db, repo, 100, 100, 100)
    repo.git("switch", "-c", "slow")
    push(db, repo, 200, 200, 200)
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "slow", "-m", "Merge")
    merge = measure(db, 200)
    leave()
    assert [db.check(run).verdict for run in ("r5", merge)] == ["slower", "slower"]


def test_old_commits_that_are_measured_late_keep_their_places(db, repo, leave):
    commits = [repo.commit() for _ in range(8)]
    for place in (7, 0, 4, 2, 3, 6, 1, 5):
        repo.git("switch", "--detach", commits[place])
        measure(db, 150 if place >= 4 else 100)
    leave()
    history = db.history("gpt")
    assert history.rows["git_commit"].to_list() == commits
    assert db.sql(history.query.inlined())["git_commit"].to_list() == commits
    assert [shift.commit for shift in history.shifts] == [commits[4]]
    assert (db.check(commits[4]).verdict, db.check(commits[3]).verdict) == ("slower", "no change")


def test_commits_without_runs_are_candidates_too(db, repo, cli):
    *_, good = push(db, repo, 100, 100, 100)
    unmeasured = [repo.commit(), repo.commit()]
    bad, *_ = push(db, repo, 150, 150, 150)
    (shift,) = db.history("gpt").shifts
    assert (shift.commit, shift.previous_commit, shift.candidates) == (
        None,
        good,
        [*unmeasured, bad],
    )
    assert f"opledger bisect {good[:7]} {bad[:7]} SCRIPT" in cli("history", "--model", "gpt").stdout
    rows = json.loads(cli("history", "--model", "gpt", "--format", "json").stdout)
    assert rows[3]["candidates"] == shift.candidates


def test_a_run_is_named_by_any_revision(db, repo):
    first, *_ = push(db, repo, 100, 130, 160)
    repo.git("tag", "-a", "v1", "-m", "One", first)
    names = [db.run(each).name for each in ("v1", "HEAD~1", "main", ":/Take 130", first[:6])]
    assert names == ["r0", "r1", "r2", "r1", "r0"]
    assert baseline(db.check("HEAD", against="v1")) == ["r0"]
    repo.commit()
    with pytest.raises(OpledgerError, match="no run of 'HEAD'"):
        db.run("HEAD")
    for text in ("--all", "^HEAD", "HEAD~2..HEAD", "a\0b", "HEAD:"):
        with pytest.raises(OpledgerError, match="no run"):
            db.run(text)


def test_a_commit_stands_for_its_run_of_the_same_model(db, repo):
    repo.commit()
    own, _ = measure(db, 100), measure(db, 900, model="other")
    push(db, repo, 150)
    assert baseline(db.check(against="HEAD~1")) == [own]


def test_uncommitted_changes_are_held_against_their_commit_and_are_in_no_baseline(
    db, repo, tmp_path
):
    repo.commit(files={"model.py": "one"})
    clean = measure(db, 100)
    (tmp_path / "model.py").write_text("two")
    for _ in range(4):
        measure(db, 200)
    assert (db.check().verdict, baseline(db.check())) == ("slower", [clean])
    assert baseline(db.check(against="HEAD")) == [clean]


def test_runs_of_one_commit_alone_keep_the_order_of_capture(db, repo):
    repo.commit(), repo.commit()
    for time in (100, 100, 100, 150):
        measure(db, time)
    assert db.check().verdict == "slower"
    assert "No ancestor of its commit has a run" in db.check().warnings[0]


def test_a_branch_without_runs_of_the_default_branch_has_no_baseline(db, repo, cli):
    repo.commit()
    repo.git("switch", "-c", "slow")
    push(db, repo, 200, 200, 200, 200)
    assert "no comparable run of an earlier commit on main" in cli("check", status=2).stderr
    assert cli("check", "--allow-no-baseline").stdout.startswith("Passed: r3 (no baseline)")


@pytest.mark.parametrize("skipped", [0, 2])
def test_each_run_from_a_shallow_clone_of_its_own(db, repo, monkeypatch, tmp_path_factory, skipped):
    def measure_in_ci(branch, time):
        clone = tmp_path_factory.mktemp("clone")
        repo.clone(clone, "--depth", 1, "--branch", branch)
        monkeypatch.chdir(clone)
        measure(db, time)

    for time in (100, 101, 99):
        for _ in range(1 + skipped):
            repo.commit()
        measure_in_ci("main", time)
    repo.git("switch", "-c", "slow")
    for _ in range(4):
        for _ in range(1 + skipped):
            repo.commit()
        measure_in_ci("slow", 200)
    result = db.check()
    assert (result.verdict, baseline(result)) == ("slower", ["r0", "r1", "r2"])
    assert ("shallow clone" in "".join(result.warnings)) == bool(skipped)


def test_the_default_branch_is_the_remotes_or_the_one_configured(db, tmp_path, monkeypatch):
    origin = Repository(tmp_path / "origin", branch="develop")
    origin.commit()
    origin.git("branch", "main")
    origin.git("clone", "--bare", ".", tmp_path / "bare.git")
    origin.git("clone", tmp_path / "bare.git", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    clone = Repository(tmp_path / "clone")
    push(db, clone, 100, 150)
    assert baseline(db.check()) == ["r0"]
    clone.git("config", "opledger.defaultBranch", "main")
    with pytest.raises(OpledgerError, match="earlier commit on main"):
        db.check()


def test_a_commit_from_a_label_keeps_its_ancestry(db, repo, monkeypatch, elsewhere):
    def ingest(day, matmul_us):
        labels = {"git_commit": repo.commit()[:8]}
        jobs.store(db, jobs.tpu_job(matmul_us, day=day), f"day{day}", model="m", labels=labels)

    ingest(0, 60)
    repo.git("switch", "-c", "slow")
    ingest(1, 200), ingest(2, 200)
    monkeypatch.chdir(elsewhere)
    assert (db.check().verdict, baseline(db.check())) == ("slower", ["day0"])
    assert baseline(db.check(against="main")) == ["day0"]
    assert "lineage" not in str(db.sql("FROM run_properties").rows())


def test_without_ancestry_the_gate_says_that_it_went_by_capture(db, monkeypatch, elsewhere):
    monkeypatch.chdir(elsewhere)
    for number, time in enumerate((100, 100, 100, 150)):
        add_runs(db, [time], labels={"git_commit": str(number) * 40})
    assert db.check().verdict == "slower"
    assert "ancestors of the run are not known" in db.check().warnings[0]
