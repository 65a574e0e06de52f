"""A cause must account for its row, and a headline for its change."""

import pytest

from opledger.api.display import phrases
from support import corpus, kineto
from support.work import inputs, layer, matmul, training
from support.xspace import hlo, instruction

SQUARE = [512, 512]


@pytest.fixture
def eager(db, tmp_path):
    """The diff of two PyTorch runs. Each call is an operator, its kernel's time, and its inputs."""

    def diff(*sides):
        for name, calls in zip("ab", sides, strict=True):
            events, at = [], 0
            for step in range(5):
                start = at
                for operator, time, *shapes in calls:
                    events.append(kineto.operator(f"aten::{operator}", at, 1.9, *shapes))
                    events += kineto.launch(at + 0.5, (operator, at + 1, time))
                    at += time
                events.append(kineto.annotation(f"ProfilerStep#{step}", start, at - start - 0.01))
            db.ingest(kineto.write(tmp_path / name / "trace.json", events), name=name)
        return db.diff("a", "b")

    return diff


@pytest.fixture
def compiled(db, capture):
    def diff(base, new):
        db.ingest(capture(training(*base)), name="a")
        db.ingest(capture(training(*new, day=1)), name="b")
        return db.diff("a", "b")

    return diff


@pytest.mark.parametrize(
    ("base", "new", "cause", "detail"),
    [
        (  # a tiny op changes beside a large one that slows
            [("mm", 100, SQUARE, SQUARE), ("mm", 2, [4, 4], [4, 4])],
            [("mm", 400, SQUARE, SQUARE), ("mm", 2, [8, 4], [4, 4])],
            "speed",
            "the same work",
        ),
        (
            [("sort", 100, [8, 64])],
            [("sort", 400, [64, 8])],
            "speed",
            "the same work",
        ),
        (  # one of three alike layers widens
            [("mm", 100, SQUARE, SQUARE)] * 3,
            [("mm", 100, SQUARE, SQUARE)] * 2 + [("mm", 400, SQUARE, [512, 2048])],
            "shape",
            "f32[512,512] × f32[512,512] → f32[512,512] × f32[512,2048], 4.00 times the FLOPs",
        ),
        (  # a few more calls do not explain that all take thrice as long
            [("mm", 10, SQUARE, SQUARE)] * 12,
            [("mm", 30, SQUARE, SQUARE)] * 13,
            "speed",
            "the same work",
        ),
        (  # the same products in another form, and one fewer
            [("mm", 100, [64, 32], [32, 16])] * 3,
            [("mm", 100, [32, 32], [32, 32])] * 2,
            "calls",
            "3 → 2 executions",
        ),
        (  # a gradient is no longer needed
            [("mm", 100, [64, 32], [32, 16]), ("mm", 100, [32, 64], [64, 16])],
            [("mm", 100, [32, 64], [64, 16])],
            "calls",
            "2 → 1 executions",
        ),
        (
            [("copy_", 100, SQUARE, SQUARE)],
            [("copy_", 40, [9], [9])] * 10,
            None,
            "no one cause holds most of it",
        ),
    ],
)
def test_like_is_compared_with_like(eager, base, new, cause, detail):
    rest = [("bmm", 500, [2, 8, 8], [2, 8, 8])]
    assert eager(base + rest, new + rest).rows.select("cause", "detail").row(0) == (cause, detail)


def test_quantizing_one_operand_is_a_change_of_type(compiled):
    declared, *rest = matmul(time=50)
    declared = inputs(mlp_x="bf16[1024,1024]", mlp_w="s8[1024,1024]")
    assert compiled([matmul()], [(declared, *rest)]).rows["cause"].to_list() == ["dtype"]


def test_a_wider_type_that_takes_another_operator_is_a_change_of_type(compiled):
    fast, slow = ({"op_name": f"jit(f)/mlp/{name}"} for name in ("fast", "slow"))
    small, head = layer("mlp", "tanh", 5, **fast), matmul("head", 400)
    diff = compiled(
        [matmul("a", 100, dtype="f32", **fast), small, head],
        [matmul("a", 900, dtype="f64", **slow), small, head],
    )
    assert diff.causes.select("cause", "layer").rows() == [("dtype", "mlp")]


def test_different_programs_get_no_cause(eager):
    diff = eager(
        [("mm", 100, SQUARE, SQUARE), ("relu", 20, SQUARE)],
        [("mm", 10, [9, 9], [9, 9])] * 7 + [("sort", 300, SQUARE)],
    )
    assert diff.rows["cause"].drop_nulls().is_empty()
    assert phrases.causes(diff)[0].startswith("These are different programs: they share 0%")


def test_more_of_everything_is_the_same_program(eager):
    calls = [("mm", 100), ("relu", 20), ("add", 10)]
    assert eager(calls, calls * 3).causes["cause"].to_list() == ["calls"]


def test_a_change_in_every_layer_is_named_as_one(compiled):
    def blocks(time, rows):
        return [matmul(f"net/block_{n}", time, rows=rows) for n in range(24)]

    diff = compiled([*blocks(10, 1024), matmul("head")], [*blocks(20, 2048), matmul("head")])
    assert diff.causes.select("cause", "layer", "layers", "delta_us", "user_source").rows() == [
        ("shape", "net", 24, 240, None)
    ]
    assert phrases.causes(diff)[1] == "Unexplained: none"


def test_the_headline_says_what_it_cannot_explain(eager):
    diff = eager(
        [("mm", 100, SQUARE, SQUARE), ("relu", 100), ("add", 100, SQUARE, SQUARE)],
        [("mm", 200, SQUARE, [512, 1024]), ("relu", 390), ("add", 110, [600, 512], [600, 512])],
    )
    cause, rest = phrases.causes(diff)
    assert cause.startswith("Cause: shape in 2 ops (+110 µs)")
    assert cause.endswith("most of all in aten::mm")
    assert rest == "Unexplained: +290 µs (72% of the change), most of it in aten::relu"


def test_a_fusion_across_layers_blames_no_one_line(compiled):
    def fusion(time, shape):
        members = inputs(p=shape, inside="fusion.f") + hlo(
            *(
                instruction(
                    name, op_name=f"jit(f)/net/{at}/{name}", result=shape, inside="fusion.f"
                )
                for at, name in (("first", "tanh"), ("second", "negate"))
            )
        )
        fields = {"op_name": "jit(f)/net/second/negate", "source": ("/app/second.py", 3)}
        declared, *rest = layer("f", "fusion", time, shape, **fields)
        return declared + members, *rest

    diff = compiled([fusion(100, "bf16[64,64]")], [fusion(400, "bf16[64,256]")])
    assert diff.causes.select("cause", "layer", "user_source").rows() == [("shape", "net", None)]


def real_diff(db, find, *names):
    for name in names:
        db.ingest(find(name), name=name)
    return db.diff(*names)


def test_real_quantized_layers(db):
    rows = real_diff(db, corpus.from_the_field, "tpu-vllm-bf16", "tpu-vllm-quantized").rows
    linear = rows.filter(rows["name"].str.ends_with("ParallelLinear"))
    assert linear["cause"].to_list() == ["dtype"] * 3


def test_real_unlike_jobs(db):
    diff = real_diff(db, corpus.from_the_field, "torch-recsys-a100", "torch-recsys-v100")
    assert "dtype" not in diff.rows["cause"]
    calls = diff.rows.filter(cause="calls")
    assert (calls["base_calls"] != calls["new_calls"]).all()
    assert diff.unexplained_us > 0.85 * (diff.new_us - diff.base_us)


def test_a_real_frozen_layer(db):
    causes = real_diff(db, corpus.case, "torch-mlp-base", "torch-mlp-frozen").causes
    assert causes.select("cause", "layer", "detail").rows() == [
        ("calls", "Net_0/Linear_0", "2 → 1 executions")
    ]
