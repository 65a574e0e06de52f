"""Planted changes in real captures. Times vary, so these assert names and structure."""

from functools import cache

import pytest

import opledger
from support import scenarios
from support.economy import rounds

pytestmark = pytest.mark.slow

STEPS = rounds(7, scenarios.STEPS)


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("scenarios") / "ledger.duckdb")
    scenarios.capture_all(db.path, STEPS)
    return db


@pytest.fixture(scope="module")
def diff(captured):
    return cache(lambda name, by="op": captured.diff(scenarios.SCENARIOS[name].base, name, by=by))


def having(result, status):
    return {row["name"] for row in result.table.records() if row["status"] == status}


@pytest.mark.parametrize("name", ["unchanged", "unchanged_bare", "renamed", "stall_bare", "sync"])
def test_the_same_program_has_the_same_rows(diff, name):
    assert set(diff(name).rows["matched_by"]) <= {"op", "idle"}
    assert having(diff(name, "program"), "matched") == set(diff(name, "program").rows["name"])


@pytest.mark.parametrize("name", ["scan", "wider", "dtype"])
def test_the_layers_meet_themselves(diff, name):
    assert having(diff(name, "scope"), "matched") >= {"block", "block/mix", "block/mlp", "head"}
    assert not [layer for layer in diff(name, "scope").rows["name"] if "while" in layer]
    matmuls = diff(name).rows.filter(diff(name).rows["name"].str.contains("mlp.*dot_general"))
    assert set(matmuls["status"]) == {"matched"}


def test_changed_shapes_and_names_are_told(diff):
    assert "4096" in diff("wider").differences.filter(property="input_shapes")["new"].item()
    renamed = diff("renamed", "program").rows.filter(program="jit_update")
    assert renamed["matched_by"].to_list() == ["inputs"]


def test_a_new_collective_is_a_row_of_its_own(diff):
    rows = diff("collective").rows.filter(collective="all-gather")
    assert rows.select("layer", "status").rows() == [("embed", "added")]


@pytest.mark.parametrize("name", ["stall", "sync"])
def test_a_stall_between_annotated_steps_has_the_idle_row(diff, name):
    assert (diff(name).basis, diff(name).rows.filter(name="IDLE")["new_us"].item() > 0) == (
        "step",
        True,
    )


@pytest.mark.parametrize("name", ["stall_bare", "rare_stall_bare"])
def test_a_stall_without_annotations_is_idle_time(diff, name):
    assert (diff(name).basis, diff(name).gaps["name"].to_list()) == (
        "execution",
        ["IDLE"],
    )


def test_recompiling_is_a_row(diff):
    assert having(diff("recompile"), "added") == {"(compilation)"}
    assert diff("recompile_bare").gaps.filter(status="added")["name"].to_list() == ["(compilation)"]


def test_a_servers_programs_are_kept_apart(diff):
    programs = diff("wider_serving", "program").rows.select("name", "status", "new_executions")
    assert sorted(programs.rows()) == [
        ("IDLE", "matched", None),
        ("jit_decode", "matched", 3 * STEPS),
        ("jit_prefill", "matched", STEPS),
    ]


@pytest.mark.parametrize("name", [name for name, each in scenarios.SCENARIOS.items() if each.cause])
def test_a_planted_change_has_its_cause(diff, name):
    scenario = scenarios.SCENARIOS[name]
    result = diff(name, "program" if scenario.job.serves else "op")
    rows = result.table.records() + result.gaps_table.records()
    planted = [row for row in rows if scenarios.is_named(row, scenario.top)]
    assert max(planted, key=lambda row: row["new_us"])["cause"] == scenario.cause


@pytest.mark.parametrize("name", ["unchanged", "unchanged_bare", "renamed", "stall"])
def test_the_same_program_has_no_cause_but_speed(diff, name):
    assert set(diff(name).rows.filter(matched_by="op")["cause"]) - {"wait"} == {"speed"}


@pytest.mark.parametrize("name", sorted(scenarios.SCENARIOS.keys() - {"scan"}))
def test_the_work_gate_fails_what_does_more_work_and_nothing_else(captured, name):
    scenario = scenarios.SCENARIOS[name]
    result = captured.check(name, against=scenario.base, work=True)
    assert result.passed != scenario.does_more_work, result.reasons
