"""Generated captures whose instructions have real shapes."""

from dataclasses import replace

from .xspace import Event, HloProto, Line, Plane, Trace, gpu, hlo, host, instruction, op, tpu
from .xspace import module as tpu_module
from .xspace import step as annotated


def inputs(**shapes):
    """Parameters by name. `inside` puts them in a fusion."""
    inside = shapes.pop("inside", None)
    return hlo(
        *(instruction(n, opcode="parameter", result=s, inside=inside) for n, s in shapes.items())
    )


def matmul(name="mlp", time=100, *, rows=1024, inner=1024, dtype="bf16", calls=1, **fields):
    """One layer of `training`: its instructions, and how long each of its executions takes."""
    lhs, rhs = f"{dtype}[{rows},{inner}]", f"{dtype}[{inner},1024]"
    dot = {
        "opcode": "dot",
        "op_name": f"jit(f)/{name}/dot_general",
        "operands": (f"{name}_x", f"{name}_w"),
        "contracting": (1,),
        "result": f"{dtype}[{rows},1024]",
        "source": (f"/app/{name}.py", 7),
    }
    return (
        inputs(**{f"{name}_x": lhs, f"{name}_w": rhs}),
        f"dot.{name}",
        dot | fields,
        [time] * calls,
    )


def layer(name, opcode, time, shape="bf16[1024,1024]", **fields):
    """Another instruction, whose operand and result have one shape."""
    given = {"op_name": f"jit(f)/{name}/{opcode}", "operands": (f"{name}_x",), "result": shape}
    return inputs(**{f"{name}_x": shape}), f"{opcode}.{name}", given | fields, [time]


def allocation(at, used, available, **stats):
    sizes = {"bytes_allocated": used, "bytes_reserved": 0, "bytes_available": available}
    return Event("MemoryAllocation", at, at, sizes | (stats or {"index_on_host": 0}))


def training(*layers, gap=0, doing=None, steps=5, annotate=True, memory=None, day=0):
    """A TPU that runs the layers in each step. Before each, its host spends `gap` on `doing`."""
    trace, events, marks, at = Trace(), [], [], 10
    for declared, *_ in layers:
        trace += declared
    for number in range(steps):
        asked = at + gap if gap else at - 3
        if doing:
            marks.append(Event(doing, at, asked))
        if annotate:
            marks.append(annotated(number, asked, asked + 2))
        marks += [
            Event("PjitFunction(f)", asked, asked + 2),
            Event("tpu::System::Execute", asked, asked + 1, {"run_id": number}),
        ]
        start = at = at + gap
        for _, name, fields, times in layers:
            for time in times:
                events.append(op(name, at, at + time, **fields))
                at += time
        events.append(tpu_module(start, at, run_id=number))
    marks += [allocation(1, *memory)] if memory else []
    whole = trace + tpu(*events) + host(*marks)
    return whole.but(start_ns=whole.start_ns + day * 86_400 * 10**9)


def unoptimized(functions, opcodes):
    """A GPU that runs each function's instruction of one of the opcodes once, as JAX wrote it.

    `functions` has each program's name, with its function and the shapes of its arguments.
    """
    import jax

    protos, kernels = [], []
    for number, (name, (function, shapes)) in enumerate(functions.items(), 1):
        arguments = [jax.ShapeDtypeStruct(shape, "float32") for shape in shapes]
        code = jax.jit(function).lower(*arguments).compiler_ir("hlo")
        body = code.as_serialized_hlo_module_proto()
        proto = b"\x0a" + _varint(len(body)) + body
        (found,) = (
            each.name
            for computation in HloProto.FromString(proto).module.computations
            for each in computation.instructions
            if each.opcode in opcodes
        )
        protos.append(Event(f"{name}({number})", 0, 0, metadata_stats={"Hlo Proto": proto}))
        kernels.append(op(found, number, number + 1, program=name, program_id=number))
    trace = gpu(*kernels) + Trace([Plane("/host:metadata", [Line("", protos)])])
    return replace(trace, instructions=[])


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
