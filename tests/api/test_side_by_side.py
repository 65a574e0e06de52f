"""Classes, comparisons across models and devices, and the matrix."""

import json

import pytest

from opledger import OpledgerError
from support import corpus, kineto
from support.histories import add_runs


@pytest.mark.slow
def test_every_real_capture_has_its_time_in_classes(db):
    field = ["nvidia-maxtext-h100", "tpu-vllm-bf16", "tpu-vllm-quantized"]
    db.ingest([*map(corpus.xplane, corpus.VALID), *map(corpus.from_the_field, field)])
    rows = db.sql("""
        SELECT sum(wall_pct), coalesce(sum(wall_pct) FILTER (op_class = 'other'), 0)
        FROM class_stats WHERE op_class IS NOT NULL GROUP BY run_id""").rows()
    assert len(rows) == db.runs().height
    assert all(total == pytest.approx(100) and other < 1 for total, other in rows)


def test_a_core_ml_reports_shares_are_estimates(db, cli):
    db.ingest(corpus.folder("coreml-invented"))
    top = db.ops(by="class").row(0, named=True)
    assert (top["op_class"], top["is_estimate"], top["wall_time_us"]) == ("convolution", True, None)
    assert "estimates" in cli("ops", "--by", "class").stderr


def test_different_models_have_a_ratio_of_times(db, cli):
    add_runs(db, [100, 50], model="gpt")
    add_runs(db, [10], model="mlp")
    assert db.compare("r0", "r1", "r2").rows.select("speedup", "speedup_kind").rows() == [
        (1, "time"),
        (2, "time"),
        (10, "ratio of times"),
    ]
    printed = cli("compare", "r0", "r2").stdout
    assert "10.00x shorter" in printed
    assert "faster" not in printed


def sweep(db):
    for batch, step_us in ((8, 100), (128, 400), (16, 125)):
        add_runs(db, [step_us], devices=2, labels={"items_per_step": str(batch)})


def test_a_larger_batch_is_a_speed_up_in_throughput(db, cli):
    sweep(db)
    assert db.compare("r0", "r1").rows.select(
        "items_per_second", "items_per_second_per_device", "speedup", "time_ratio"
    ).rows() == [(80_000, 40_000, 1, 1), (320_000, 160_000, 4, 0.25)]
    assert "Throughput: 80,000 → 320,000 items/s" in cli("diff", "r0", "r1").stdout


@pytest.mark.parametrize("items", ["many", "0", "-4", "nan", "inf"])
def test_a_label_that_is_no_count_gives_no_throughput(db, items):
    add_runs(db, [100], labels={"items_per_step": items})
    assert db.runs()["items_per_second"].item() is None


def test_a_sweep_is_in_the_order_of_its_numbers(db):
    sweep(db)
    grid = db.matrix(rows="items_per_step", value="items_per_second")
    assert grid.rows() == [("8", 80_000), ("16", 128_000), ("128", 320_000)]


def test_models_against_devices(db, cli):
    add_runs(db, [100, 300, 120, 900], model="gpt")
    add_runs(db, [40], model="gpt", device_kind="model")
    add_runs(db, [7], model='it\'s "mlp"')
    newest = db.matrix()
    assert newest.columns == ["model_", "model", "TPU v4"]
    assert newest.rows() == [("gpt", 40, 900), ('it\'s "mlp"', None, 7)]
    assert db.matrix(pick="median", model="gpt").rows() == [("gpt", 40, 120)]
    cells = json.loads(cli("matrix", "--pick", "median", "--format", "json").stdout)
    assert {(cell["name"], cell["runs"]) for cell in cells} == {("r2", 4), ("r4", 1), ("r5", 1)}


def test_a_matrix_says_what_it_mixes_or_lacks(db, cli):
    sweep(db)
    assert "gpt / TPU v4 differ" in cli("matrix").stderr
    assert "None of these runs has peak_memory" in cli("matrix", "--value", "peak_memory").stderr
    with pytest.raises(OpledgerError, match="Did you mean items_per_step"):
        db.matrix(rows="items_per_stp")
    with pytest.raises(OpledgerError, match="cannot show 'name; --'"):
        db.matrix(value="name; --")


def test_a_class_is_a_value(db, tmp_path):
    db.ingest(kineto.write(tmp_path / "a.json", kineto.training()), model="net")
    assert db.matrix(value="matmul_us").rows() == [("net", 90)]
    assert db.matrix(value="attention_pct").rows() == [("net", 0)]


@pytest.mark.slow
def test_four_platforms_fit_120_columns_and_lead_with_figures(db, cli):
    names = ["tpu-v4-matmul-100", "nvidia-maxtext-h100", "dp4-base", "torch-qwen-h100"]
    places = [corpus.xplane, corpus.from_the_field, corpus.case, corpus.from_the_field]
    for name, place in zip(names, places, strict=True):
        db.ingest(place(name), name=name)
    lines = cli("compare", *names, env={"COLUMNS": "120"}).stdout.splitlines()
    assert max(map(len, lines[:-1])) <= 120
    assert lines[0].split() == names
    labels = [line.strip().split("  ")[0] for line in lines]
    wanted = ["step time", "utilisation", "peak memory", "matmul", "input_shapes"]
    assert [label for label in labels if label in wanted] == wanted
    assert lines[labels.index("matmul")].count("%)") == 4
