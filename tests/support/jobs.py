"""Generated training jobs, for tests that need some capture but no real one.

Each has annotated steps that follow a compilation, scopes, a fusion with members, a collective,
a copy and idle time. The TPU job also has a loop, and the GPU job a kernel with no name.
"""

from support.workloads import gpu_executions, ops_from
from support.xspace import (
    START_NS,
    Trace,
    consumes,
    event,
    gpu,
    hlo,
    host,
    instruction,
    module,
    produces,
    step,
    tpu,
    write_capture,
)

DAY_NS = 86400 * 10**9
MATMUL = "jit(f)/mlp/dot_general"
_COMPILING = host(event("PjitFunction(f)", 0.1, 0.9), event("backend_compile", 0.2, 0.8))
_MEMBERS = hlo(instruction("tanh.9", op_name="jit(f)/mlp/tanh", inside="fusion.1"))


def tpu_job(matmul_us=60, *, steps=6, devices=2, day=0):
    """A step takes `matmul_us` + 80 µs, of which 10 are idle."""
    trace = _COMPILING + _MEMBERS
    for device in range(devices):
        items, calls, now = [], [], 10 * steps + 1000
        for number in range(steps):
            ops, end = _tpu_step(now, matmul_us)
            link, at = device * steps + number + 1, 10 * number + 1
            items += [module(now, end, run_id=link, **consumes(link, 12)), *ops]
            calls += [step(number, at, at + 5)] * (device == 0)
            calls.append(event("DoEnqueueProgram", at + 1, at + 2, **produces(link, 12)))
            now = end + 10
        trace += tpu(*items, device=device) + host(*calls)
    return trace.but(start_ns=START_NS + day * DAY_NS)


def _tpu_step(start, matmul_us):
    work = {"flops": 10**6, "model_flops": 10**6, "bytes_accessed": 10**4}
    before, start = ops_from(start, [("fusion.1", MATMUL, matmul_us)], metadata=work)
    body = [("add.3", "jit(f)/scan/while/body/add", 12)] * 2
    inside, _ = ops_from(start + 1, body, inside="while.2")
    after, end = ops_from(
        start,
        [
            ("while.2", "jit(f)/scan/while", 30),
            ("dot.4", "jit(f)/transpose(jvp(attention))/dot_general", 25),
            ("all-reduce.5", "jit(f)/psum", 10),
            ("copy.6", "", 5),
        ],
    )
    return [*before, after[0], *inside, *after[1:]], end


def gpu_job(matmul_us=40, *, steps=6, day=0):
    """A step takes `matmul_us` + 160 µs, of which 100 are idle. The matmul is two instructions."""
    body = [
        ("fusion.1", MATMUL, matmul_us / 4),
        ("custom-call.2", MATMUL, matmul_us * 3 / 4),
        ("dot.4", "jit(f)/transpose(jvp(attention))/dot_general", 25),
        ("add.3", "jit(f)/attention/add", 20),
        ("all-reduce.5", "jit(f)/psum", 10),
        ("copy.6", "", 5),
    ]
    trace = gpu_executions([body] * steps, gap=100, annotated=True)
    nameless = gpu(event("vendor_kernel", 800, 900))
    return (_COMPILING + _MEMBERS + trace + nameless).but(start_ns=START_NS + day * DAY_NS)


def tpu_process(rank, *devices, clock=0):
    """Each device is (delay, compute). All leave the all-reduce together, 10 µs before the end."""
    trace, period = Trace(hostname=f"rank{rank}"), 300
    for device, (delay, compute) in enumerate(devices):
        items = []
        for number in range(8):
            start = clock + period * number
            body = [("dot.1", "jit(f)/dot_general", compute)]
            body.append(("all-reduce.2", "jit(f)/psum", period - 10 - delay - compute))
            ops, end = ops_from(start + delay, body)
            items += [module(start + delay, end, run_id=number), *ops]
            trace += host(*[event("next_batch", start, start + delay)] * (device == 0))
        trace += tpu(*items, device=device)
    return trace


def content(trace):
    return trace.message().SerializeToString()


def store(db, trace, name, **described):
    """Ingests it from a folder beside the warehouse."""
    return db.ingest(write_capture(db.path.parent / name, trace), name=name, **described)[0]


def warning_codes(db):
    return db.sql("SELECT code FROM run_warnings")["code"].to_list()
