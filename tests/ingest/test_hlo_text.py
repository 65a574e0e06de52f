"""The text of a compiled program, against its protobuf."""

import jax
import jax.numpy as jnp

from opledger.ingest.readers.gpu import hlo_text
from opledger.ingest.readers.xplane import hlo
from opledger.ingest.readers.xplane.hlo_schema import message_class

COLUMNS = ("opcode", "shape", "op_name", "contracting_dimensions", "precision", "window_dimensions")
OF_CONVOLUTIONS = ("input_dimensions", "output_dimensions", "group_size")


def model(images, filters, weights):
    features = jax.lax.conv_general_dilated(
        images, filters, (2, 1), ((1, 2), (0, 0)), rhs_dilation=(1, 2), feature_group_count=2
    )
    pooled = jax.lax.reduce_window(features, 0.0, jax.lax.add, (1, 1, 2, 2), (1, 1, 2, 2), "SAME")
    return jnp.tanh(jnp.dot(pooled.reshape(2, -1), weights, precision="highest")).sum()


def instructions(tables):
    (columns,) = (columns for table, columns in tables if table == "_hlo_instructions")
    columns = {
        name: each if type(each) is list else each.tolist() for name, each in columns.items()
    }
    return {
        name: (
            *(columns[column][row] for column in COLUMNS),
            *(columns[each][row] for each in OF_CONVOLUTIONS if opcode == "convolution"),
            len(columns["operand_ids"][row]),
            len(columns["called_computation_ids"][row]),
        )
        for row, (name, opcode) in enumerate(zip(columns["name"], columns["opcode"], strict=True))
    }


def test_every_instruction_reads_the_same():
    arrays = jnp.ones((2, 4, 8, 8)), jnp.ones((6, 2, 3, 3)), jnp.ones((36, 5))
    compiled = jax.jit(jax.grad(model, (0, 1, 2))).lower(*arrays).compile().runtime_executable()
    (module,) = compiled.hlo_modules()
    proto = message_class("Proto")()
    proto.module.ParseFromString(module.as_serialized_hlo_module_proto())
    expected = instructions(hlo.read_module(proto.SerializeToString()))
    assert {"convolution", "dot", "fusion"} <= {row[0] for row in expected.values()}
    assert (
        instructions(hlo_text.read_module([module.to_string().replace("ENTRY ", "")])) == expected
    )
