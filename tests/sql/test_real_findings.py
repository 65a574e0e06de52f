"""The first finding of captures whose fault is known."""

import pytest

from support import corpus


@pytest.mark.parametrize(
    ("find", "name", "expected"),
    [
        (corpus.from_the_field, "torch-resnet-mi300", {"cause": "allocation", "name": "hipFree"}),
        (corpus.case, "torch-item-sync", {"cause": "sync", "name": "aten::item"}),
        (corpus.case, "torch-long-host-op", {"cause": "operator", "name": "scripted_fn"}),
        (corpus.case, "torch-module-loading", {"code": "cold_start", "cause": "compile"}),
        (corpus.case, "checkpoints", {"steps": [9, 19, 29], "spacing": 10, "cause": "host"}),
        (corpus.case, "torch-ranks-pause", {"occurrences": 4, "name": "FSDP::pre_forward"}),
        (corpus.case, "torch-pipeline", {"code": "pipeline_bubble", "op_name": "recv"}),
    ],
)
def test_the_first_finding(db, find, name, expected):
    db.ingest(find(name))
    first = db.findings().row(0, named=True)
    assert {key: first[key] for key in expected} == expected


def test_a_pipelines_receives_mostly_wait(db):
    db.ingest(corpus.case("torch-pipeline"))
    times = db.sql("SELECT wait_us, transfer_us FROM collective_stats WHERE collective = 'recv'")
    assert times.rows() == [(pytest.approx(719, abs=0.5), 50)]
