"""Generated runs that repeat one program."""

from support.xspace import consumes, event, gpu, host, launch, module, op, produces, step, tpu


def ops_from(start, body, **details):
    """Lays (instruction, op name, duration) end to end."""
    ops = []
    for name, op_name, duration in body:
        ops.append(op(name, start, start + duration, op_name=op_name, **details))
        start += duration
    return ops, start


def tpu_executions(bodies, *, gap=10, device=0, program="jit_f", annotated=False):
    """One execution per body. Annotated, all are dispatched long before they run."""
    items, marks, now = [], [], 1000
    for number, body in enumerate(bodies):
        ops, end = ops_from(now, body, program=program)
        link = 100 * device + number + 1
        items += [module(now, end, program=program, run_id=link, **consumes(link, 12)), *ops]
        at = 10 * number
        marks += [step(number, at, at + 5)] * (device == 0)
        marks.append(event("DoEnqueueProgram", at + 1, at + 2, **produces(link, 12)))
        now = end + gap
    trace = tpu(*items, device=device)
    return trace + host(*marks) if annotated else trace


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
