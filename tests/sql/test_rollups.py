"""Rollups by type, category and scope, and the instructions behind ops."""

import pytest

from support import corpus, jobs
from support.xspace import cpu, gpu, hlo, instruction, op, tpu

TRAINING = tpu(
    op("dot.1", 0, 10, op_name="jit(f)/jit(main)/jvp(layer)/mlp/dot_general"),
    op("tanh", 10, 12, op_name="jit(f)/jit(main)/jvp(layer)/tanh"),
    op("dot.2", 20, 50, op_name="jit(f)/jit(main)/transpose(jvp(layer))/mlp/dot_general"),
    op(
        "dot.3",
        50,
        55,
        op_name="jit(f)/transpose(jvp(layer))/jvp(layer)/checkpoint/rematted_computation/mlp/dot_general",
    ),
    op("add", 55, 58, op_name="jit(f)/add"),
)


def test_scopes_form_a_tree_with_phases_apart(check):
    check(
        trace=TRAINING,
        query="SELECT scope, parent_scope, self_time_us, subtree_wall_time_us, forward_us, "
        "backward_us, remat_us FROM scope_stats WHERE NOT is_idle ORDER BY scope",
        expect=[
            ("(top level)", None, 3, 3, 3, 0, 0),
            ("layer", None, 2, 47, 12, 30, 5),
            ("layer/mlp", "layer", 45, 45, 10, 30, 5),
        ],
    )


def test_shares_by_type_come_with_and_without_idle(check):
    check(
        trace=TRAINING,
        query="SELECT op_type, occurrences, self_time_us, self_pct, self_pct_no_idle "
        "FROM op_type_stats ORDER BY self_time_us DESC LIMIT 2",
        expect=[("dot_general", 3, 45, 4500 / 58, 90), ("IDLE", 0, 8, 800 / 58, None)],
    )


def test_a_fusion_lists_its_members_and_source(check):
    members = hlo(instruction("add.1", inside="fusion.3"), instruction("tanh.2", inside="fusion.3"))
    check(
        trace=gpu(op("fusion.3", 0, 10, source=("model.py", 12), dimensions=(8, 4))) + members,
        query="SELECT hlo_op, category, shape, source, fusion_members FROM hlo_op_stats",
        expect=[("fusion.3", "loop fusion", "f32[8,4]", "model.py:12", ["add.1", "tanh.2"])],
    )


def test_a_nameless_cpu_fusion_is_named_after_its_matmul(check):
    members = hlo(
        instruction("dot.1", op_name="jit(f)/mlp/dot_general", inside="fusion"),
        instruction("add.2", op_name="jit(f)/mlp/add", inside="fusion"),
    )
    check(
        trace=cpu(op("fusion", 0, 10, op_name="")) + members,
        query="SELECT op_name FROM framework_op_stats WHERE kind = 'op'",
        expect=[("jit(f)/mlp/dot_general",)],
    )


def test_rollups_add_up_to_the_ops(db, capture):
    real = corpus.xplanes_at_hand("tpu-v6e-inference", "amd-jax-attention", corpus.TENSORFLOW)
    runs = db.ingest([capture(jobs.tpu_job()), capture(jobs.gpu_job()), *real])

    def totals(view):
        query = f"SELECT sum(self_time_us), sum(wall_time_us) FROM {view} GROUP BY run_id, side"
        return [value for row in db.sql(query + " ORDER BY run_id, side").rows() for value in row]

    for view in ("op_type_stats", "category_stats", "scope_stats"):
        assert totals(view) == pytest.approx(totals("framework_op_stats"), rel=1e-12)
        shares = db.sql(f"SELECT sum(self_pct) FROM {view} GROUP BY run_id, side").to_series()
        assert shares.to_list() == pytest.approx([100] * 2 * len(runs))
