"""Ops are shown under names and source lines that a person can use."""

import pytest

from support.xspace import gpu, op, tpu

SHOWN = "SELECT op_name, op_type, op_key FROM op_stats_no_idle WHERE side = 'device' ORDER BY ALL"
LIBRARIES = "/venv/lib/python3.12/site-packages"


@pytest.mark.parametrize("device", [gpu, tpu])
def test_a_collective_is_named_as_what_it_is_except_in_xprofs_table(check, db, device):
    served = "jit(f)/head/convert_element_type"
    check(
        trace=device(
            op("convert.1", 0, 5, op_name=served), op("all-gather.2", 5, 45, op_name=served)
        ),
        query=SHOWN,
        expect=[
            ("jit(f)/head/all-gather", "all-gather", "head/all-gather"),
            (served, "convert_element_type", "head/convert_element_type"),
        ],
    )
    xprofs = "SELECT op_name, self_time_us FROM framework_op_stats_no_idle WHERE side = 'device'"
    assert db.sql(xprofs).rows() == [(served, 45)]


@pytest.mark.parametrize(
    ("instruction", "stated", "shown"),
    [
        ("all-reduce", "jit(f)/(a/dot_general:b/reduce_sum)", "jit(f)/all-reduce"),
        ("all-reduce", "jit(f)/mlp/psum", "jit(f)/mlp/psum"),
        (
            "reduce",
            "jit(f)/Norm/aten::mean.dim/reduce_sum",
            "jit(f)/Norm/aten::mean.dim/reduce_sum",
        ),
        (
            "dot",
            "jit(f)/mlp/dot_general[dimension_numbers=(((1,), (0,)), ((), ())) precision=None]",
            "jit(f)/mlp/dot_general",
        ),
        ("slice", "jit(f)/slice[start_indices=[0, 1] out=a/b]", "jit(f)/slice"),
    ],
)
def test_colons_and_parameters_spoil_neither_name_nor_type_nor_key(
    check, instruction, stated, shown
):
    check(
        trace=tpu(op(instruction, 0, 5, op_name=stated)),
        query=SHOWN,
        expect=[(shown, shown.split("/")[-1], shown.removeprefix("jit(f)/"))],
    )


def dense(name, start, end, line):
    callers = [
        (f"{LIBRARIES}/flax/linen/module.py", 700),
        ("/src/net.py", line),
        ("/src/run.py", 3),
    ]
    source = (f"{LIBRARIES}/flax/linen/linear.py", 280)
    return op(name, start, end, op_name="jit(f)/dot_general", source=source, callers=callers)


def test_layers_without_scopes_are_told_apart_by_the_users_own_lines(check, cli):
    check(
        trace=gpu(dense("dot.1", 0, 30, line=21), dense("dot.2", 30, 40, line=22)),
        query="""
            SELECT user_source, wall_time_us FROM source_stats
            WHERE side = 'device' AND NOT is_idle ORDER BY ALL
        """,
        expect=[("/src/net.py:21", 30), ("/src/net.py:22", 10)],
    )
    listed = cli("ops", "latest", "--by", "source").stdout
    assert 0 < listed.index("net.py:21") < listed.index("net.py:22")
    by_scope = cli("ops", "latest", "--by", "scope")
    assert "jax.named_scope" in by_scope.stdout + by_scope.stderr


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([f"{LIBRARIES}/jax/_src/lax.py", f"{LIBRARIES}/zoo/gpt.py"], f"{LIBRARIES}/zoo/gpt.py:1"),
        ([f"{LIBRARIES}/zoo/gpt.py", "/src/run.py"], "/src/run.py:1"),
        (["/src/flax/nnx/nn/linear.py", "/src/flax/examples/lm.py"], "/src/flax/examples/lm.py:1"),
        ([f"{LIBRARIES}/optax/_src/alias.py", "/usr/lib/python3.12/threading.py"], None),
    ],
)
def test_which_frame_is_the_users(check, frames, expected):
    source, *callers = ((file, 1) for file in frames)
    trace = gpu(op("dot", 0, 5, source=source, callers=callers))
    check(trace=trace, query="SELECT user_source FROM hlo_op_stats", expect=[(expected,)])
