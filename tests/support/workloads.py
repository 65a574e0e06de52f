"""Generated runs that repeat one program."""

from support.xspace import (
    consumes,
    event,
    gpu,
    hlo,
    host,
    instruction,
    launch,
    module,
    op,
    produces,
    step,
    tpu,
)


def ops_from(start, body, **details):
    """Lays (instruction, op name, duration) end to end."""
    ops = []
    for name, op_name, duration in body:
        ops.append(op(name, start, start + duration, op_name=op_name, **details))
        start += duration
    return ops, start


def tpu_executions(bodies, *, gap=10, device=0, program="jit_f", annotated=False):
    """One execution per body. Annotated, all are dispatched long before they run.

    `gap` may be a list, which is used in rotation.
    """
    gaps = gap if isinstance(gap, list) else [gap]
    items, marks, now = [], [], 1000
    for number, body in enumerate(bodies):
        ops, end = ops_from(now, body, program=program)
        link = 100 * device + number + 1
        items += [module(now, end, program=program, run_id=link, **consumes(link, 12)), *ops]
        at = 10 * number
        marks += [step(number, at, at + 5)] * (device == 0)
        marks.append(event("DoEnqueueProgram", at + 1, at + 2, **produces(link, 12)))
        now = end + gaps[number % len(gaps)]
    trace = tpu(*items, device=device)
    return trace + host(*marks) if annotated else trace


def tpu_requests(*calls, gap=10):
    """Runs each (program, its inputs' shapes, body) in turn. Other shapes make another program."""
    items, modules, ids, now = [], [], {}, 1000
    for number, (program, shapes, body) in enumerate(calls):
        if (program, shapes) not in ids:
            ids[program, shapes] = len(ids) + 1
            inputs = [
                instruction(
                    f"parameter.{n}", dimensions=shape, program=program, program_id=len(ids)
                )
                for n, shape in enumerate(shapes)
            ]
            modules.append(hlo(*inputs))
        named = {"program": program, "program_id": ids[program, shapes]}
        ops, end = ops_from(now, body, **named)
        items += [module(now, end, run_id=number, **named), *ops]
        now = end + gap
    return sum(modules, tpu(*items))


def gpu_executions(bodies, *, gap=10, linked=True, annotated=False):
    kernels, calls, now = [], [], 1000
    for number, body in enumerate(bodies):
        at = 100 * number
        calls += [step(number, at, at + 90)] * annotated
        calls += [event("jit_f:XLA GPU module", at + 1, at + 80)] * linked
        ops, end = ops_from(now, body)
        for position, each in enumerate(ops):
            each.stats["correlation_id"] = correlation = 1000 * number + position + 1
            calls.append(launch(at + 2 + position, at + 2.5 + position, correlation_id=correlation))
        kernels += ops
        now = end + gap
    return gpu(*kernels) + host(*calls)
