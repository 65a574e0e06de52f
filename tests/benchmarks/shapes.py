"""Generates captures that are shaped like real jobs: many distinct ops, devices and hosts.

    python tests/benchmarks/shapes.py FOLDER SHAPE [SCALE]

- training: 20,000 executed fusions of 100,000 instructions, on 4 TPUs, for 5 steps.
- pod: 1,000 such fusions, on 16 hosts of 4 TPUs, for 5 steps.
- kernels: 1 M kernels of 2,000 fusions, on 4 streams that overlap, each with its launch.

SCALE multiplies the fusions of the first, the hosts of the second and the kernels of the third.
"""

import random
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.xspace import START_NS, HloProto, PlaneWriter, Ref, UInt, XSpace, kernel_details

SHAPES = ("training", "pod", "kernels")
PROGRAM, PROGRAM_ID = "jit_train_step", 1123824474409542610
STEPS = 5

_BLOCKS = ("self_attention/query", "self_attention/out", "mlp/wi_0", "mlp/wo", "pre_norm")
_MEMBERS = (("dot", "dot_general"), ("multiply", "mul"), ("add", "add"), ("tanh", "tanh"))
_LAYOUT = "{1,0:T(8,128)(2,1)}"
_BF16 = 16


class Fusion:
    def __init__(self, number):
        layer, rest = divmod(number, 100)
        wrap = "transpose(jvp(Transformer))" if rest % 2 else "jvp(Transformer)"
        block = f"{_BLOCKS[rest // 20]}/part_{rest % 20 // 2}"
        self.scope = f"jit(train_step)/jit(main)/{wrap}/decoder/layers_{layer}/{block}"
        self.name, self.number, self.line = f"fusion.{number}", number, 100 + rest
        self.multiplies = number % 5 == 0
        self.members = _MEMBERS[:3] if self.multiplies else _MEMBERS[1:]
        self.op_name = f"{self.scope}/{self.members[0][1]}"
        self.size = 128 * (1 + number % 16)
        self.duration_ps = (5 + number * 7919 % 50) * 10**6


def _hlo(fusions):
    """Five instructions for each fusion: itself, a parameter and three members."""
    proto = HloProto(module={"name": PROGRAM, "id": PROGRAM_ID, "entry_computation_id": 1})
    scalar = {"element_type": _BF16}
    proto.module.host_program_shape.MergeFrom(
        type(proto.module.host_program_shape)(parameters=[scalar] * 16, result=scalar)
    )

    def square(size):
        return {"element_type": _BF16, "dimensions": [size, size]}

    entry = [
        {"name": f"Arg_{n}", "opcode": "parameter", "id": 2 + n, "shape": square(128 * (1 + n))}
        for n in range(16)
    ]
    for fusion in fusions:
        first, shape = 100 + 10 * fusion.number, square(fusion.size)
        where = {"source_file": "/src/model/layers.py", "source_line": fusion.line}
        body = [{"name": f"param.{first}", "opcode": "parameter", "id": first, "shape": shape}]
        for n, (opcode, primitive) in enumerate(fusion.members, 1):
            body.append(
                {"name": f"{opcode}.{first + n}", "opcode": opcode, "id": first + n, "shape": shape}
                | {"operand_ids": [first + n - 1, first][: 1 if opcode == "tanh" else 2]}
                | {"metadata": {"op_name": f"{fusion.scope}/{primitive}", **where}}
            )
            if opcode == "dot":
                body[-1]["dot_dimension_numbers"] = {"lhs_contracting_dimensions": [1]}
        proto.module.computations.add(
            name=f"fused_computation.{fusion.number}",
            id=first + 8,
            root_id=first + 3,
            instructions=body,
        )
        entry.append(
            {"name": fusion.name, "opcode": "fusion", "id": first + 9, "shape": shape}
            | {"fusion_kind": "kOutput" if fusion.multiplies else "kLoop"}
            | {"operand_ids": [2 + fusion.number % 16], "called_computation_ids": [first + 8]}
            | {"metadata": {"op_name": fusion.op_name, **where}}
        )
    proto.module.computations.add(name="main", id=1, root_id=entry[-1]["id"], instructions=entry)
    proto.module.entry_computation_name = "main"
    return proto.SerializeToString()


def _space(host, hlo):
    space = XSpace(hostnames=[host])
    writer = PlaneWriter(space, "/host:metadata")
    value = {"id": PROGRAM_ID, "name": f"{PROGRAM}({PROGRAM_ID})"}
    entry = writer.plane.event_metadata.add(key=PROGRAM_ID, value=value)
    writer.add_stats(entry.value, {"Hlo Proto": hlo})
    writer = PlaneWriter(space, "Task Environment")
    writer.add_stats(writer.plane, {"profile_start_time": UInt(START_NS)})
    return space


def _tpu_metadata(writer, fusion):
    array = f"bf16[{fusion.size},{fusion.size}]{_LAYOUT}"
    operands = ", ".join(f"{array} %get-tuple-element.{fusion.number + n}" for n in range(5))
    kind = "kOutput" if fusion.multiplies else "kLoop"
    text = f"%{fusion.name} = {array} fusion({operands}), kind={kind}, calls=%fused_computation"
    flops = 2 * fusion.size ** (2 + fusion.multiplies)
    stats = {
        "hlo_category": "convolution fusion" if fusion.multiplies else "loop fusion",
        "program_id": UInt(PROGRAM_ID),
        "symbol_id": UInt(1 + fusion.number),
        **dict.fromkeys(("flops", "model_flops"), flops),
        **dict.fromkeys(("bytes_accessed", "raw_bytes_accessed"), 4 * fusion.size**2),
        "memory_access_breakdown": b"\n\t\x08\x01\x10\x01\x18\xc4\xe3\xeb\x06",
        "source": f"/src/model/layers.py:{fusion.line}",
        "shape_with_layout": array,
        "tf_op": f"{fusion.op_name}:",
    }
    return writer.event_id(f"{text}.{fusion.number}", fusion.name, stats)


def _tpu_host(name, fusions, hlo):
    space, noise = _space(name, hlo), random.Random(name)
    period_ps = int(1.1 * sum(fusion.duration_ps for fusion in fusions))
    for device in range(4):
        writer = PlaneWriter(space, f"/device:TPU:{device}")
        peaks = {"peak_teraflops_per_second": 275.0, "peak_hbm_bw_gigabytes_per_second": 1200.0}
        writer.add_stats(writer.plane, {"device_type_string": "TPU v4", **peaks})
        ids = [_tpu_metadata(writer, fusion) for fusion in fusions]
        modules, ops = (
            writer.plane.lines.add(id=n, name=line)
            for n, line in enumerate(("XLA Modules", "XLA Ops"), 1)
        )

        def add(line, metadata_id, start, duration, writer=writer, **stats):
            event = line.events.add(metadata_id=metadata_id, offset_ps=start, duration_ps=duration)
            times = {"device_offset_ps": UInt(start), "device_duration_ps": UInt(duration)}
            writer.add_stats(event, times | stats)

        for step in range(STEPS):
            now = begin = 10**8 + step * period_ps
            for fusion, metadata_id in zip(fusions, ids, strict=True):
                duration = fusion.duration_ps + noise.randrange(10**5)
                add(ops, metadata_id, now, duration)
                now += duration
            module = writer.event_id(f"{PROGRAM}({PROGRAM_ID})", "", {})
            add(modules, module, begin, now - begin, run_id=1 + step)
    return space


def _gpu_host(kernels):
    fusions = [Fusion(number) for number in range(2000)]
    space, noise = _space("host0", _hlo(fusions)), random.Random(0)
    device, host = PlaneWriter(space, "/device:GPU:0"), PlaneWriter(space, "/host:CPU")
    device.add_stats(device.plane, {"device_vendor": "Nvidia"})
    streams = [device.plane.lines.add(id=n, name=f"Stream #{n}(Compute)") for n in range(1, 5)]
    thread = host.plane.lines.add(id=1, name="python")
    launch_id = host.event_id("cuLaunchKernel", "", {})
    module_id = host.event_id(f"{PROGRAM}:XLA GPU module", "", {})
    program = {"hlo_module": Ref(PROGRAM), "program_id": PROGRAM_ID}
    details = {"tf_op": Ref("XlaModule:"), "kernel_details": Ref(kernel_details())}
    gap_ps = 15 * 10**6
    for number in range(kernels):
        fusion, now = fusions[number % len(fusions)], (1 + number) * gap_ps
        if fusion.number == 0:
            length = len(fusions) * gap_ps - 10**6
            thread.events.add(metadata_id=module_id, offset_ps=now - 10**5, duration_ps=length)
        call = thread.events.add(metadata_id=launch_id, offset_ps=now, duration_ps=3 * 10**6)
        host.add_stats(call, {"correlation_id": 1 + number})
        kernel = streams[number % 4].events.add(
            metadata_id=device.event_id(fusion.name.replace(".", "_"), "", {}),
            offset_ps=now + 5 * 10**6,
            duration_ps=fusion.duration_ps + noise.randrange(10**5),
        )
        own = {"correlation_id": 1 + number, "hlo_op": Ref(fusion.name)}
        device.add_stats(kernel, own | program | details)
    return space


def _spaces(shape, scale):
    if shape == "kernels":
        yield _gpu_host(scale * 1_000_000)
        return
    fusions = [Fusion(number) for number in range(scale * 20_000 if shape == "training" else 1000)]
    hlo = _hlo(fusions)
    for host in range(1 if shape == "training" else scale * 16):
        yield _tpu_host(f"host{host}", fusions, hlo)


def ensure(folder, shape, scale=1):
    """The capture's folder, which a child process makes if it is not there yet."""
    path = Path(folder).resolve() / f"{shape}-{scale}"
    if not path.exists():
        subprocess.run([sys.executable, __file__, folder, shape, str(scale)], check=True)
    return path


def main(folder, shape, scale="1"):
    unfinished = Path(folder, f"unfinished-{shape}-{scale}")
    unfinished.mkdir(parents=True, exist_ok=True)
    for space in _spaces(shape, int(scale)):
        (unfinished / f"{space.hostnames[0]}.xplane.pb").write_bytes(space.SerializeToString())
    unfinished.rename(Path(folder, f"{shape}-{scale}"))


if __name__ == "__main__":
    main(*sys.argv[1:])
