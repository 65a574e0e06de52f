"""Makes the benchmarks' large inputs, once, in a cache folder.

    python tests/benchmarks/captures.py FOLDER [tpu] [gpu] [cpu]

The TPU and GPU captures are corpus captures repeated in time. The CPU capture is a real one of
a small transformer's training loop.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import corpus, xspace

EVENTS = {"tpu": 3_000_000, "gpu": 2_200_000, "cpu": 3_000_000}
REPEATED = {"tpu": "tpu-v6e-inference", "gpu": "amd-jax-attention"}
# Stats that tie events together, which must not tie one repetition to another.
IDS = {"run_id", "correlation_id", "_p", "_c", "flow", "step_num"}
ID_STRIDE = 1 << 20


def ensure(folder, kind):
    """The path of a large capture, which a child process makes if it is not there yet."""
    path = _path(folder, kind)
    if not path.exists():
        subprocess.run([sys.executable, __file__, str(folder), kind], check=True)
    return path


def small():
    """A real capture of about 1 MB."""
    return _in_corpus(REPEATED["tpu"])


def _in_corpus(name):
    path = corpus.ROOT / name / "host0.xplane.pb"
    if not path.exists():
        sys.exit(f"{path} is missing. Every input but the CPU capture comes from the corpus.")
    return path


def count_events(space):
    return sum(len(line.events) for plane in space.planes for line in plane.lines)


def repeat(space, times):
    """Appends shifted copies of every line's events until each appears `times` times."""
    period_ns = _end_ps(space) // 1000 + 1_000_000
    for plane in space.planes:
        names = {entry.key: entry.value.name for entry in plane.stat_metadata}
        steps = {key: ID_STRIDE for key, name in names.items() if name in IDS}
        steps |= {key: period_ns * 1000 for key in names if names[key] == "device_offset_ps"}
        for line in plane.lines:
            _repeat_line(line, times, period_ns * 1000, steps)
        for stat in plane.stats:
            if names[stat.metadata_id] == "profile_stop_time":
                _shift(stat, period_ns * (times - 1))


def _repeat_line(line, times, period_ps, steps):
    moving = type(line)(events=line.events)
    events = [event for event in moving.events if event.HasField("offset_ps")]
    stats = [stat for event in moving.events for stat in event.stats if stat.metadata_id in steps]
    for _ in range(times - 1):
        for event in events:
            event.offset_ps += period_ps
        for stat in stats:
            _shift(stat, steps[stat.metadata_id])
        line.MergeFrom(moving)
    if line.duration_ps:
        line.duration_ps += period_ps * (times - 1)


def _shift(stat, amount):
    if stat.HasField("uint64_value"):
        stat.uint64_value = (stat.uint64_value + amount) % 2**64
    elif stat.HasField("int64_value"):
        stat.int64_value = (stat.int64_value + amount + 2**63) % 2**64 - 2**63


def _end_ps(space):
    return max(
        line.timestamp_ns * 1000 + event.offset_ps + event.duration_ps
        for plane in space.planes
        for line in plane.lines
        for event in line.events
    )


def write_repeated(name, events, path):
    space = xspace.read(_in_corpus(name))
    repeat(space, math.ceil(events / count_events(space)))
    path.write_bytes(space.SerializeToString())


def write_training(events, path):
    """Captures a few steps to learn how many events each makes, then as many as are needed."""
    import jax

    train_step, params, tokens = _transformer()
    jax.block_until_ready(train_step(params, tokens))

    def capture(steps):
        with tempfile.TemporaryDirectory() as logs:
            with jax.profiler.trace(logs):
                state = params
                for number in range(steps):
                    with jax.profiler.StepTraceAnnotation("train", step_num=number):
                        state = jax.block_until_ready(train_step(state, tokens))
            shutil.move(next(Path(logs).rglob("*.xplane.pb")), path)

    trial = 20
    capture(trial)
    capture(math.ceil(events * trial / count_events(xspace.read(path))))


def _transformer(layers=4, width=64, heads=4, length=32, batch=2, vocabulary=256):
    import jax
    import jax.numpy as jnp

    keys = iter(jax.random.split(jax.random.key(0), 2 + 4 * layers))

    def weights(*shape):
        return jax.random.normal(next(keys), shape) / math.sqrt(shape[0])

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)

    def attention(layer, x):
        qkv = (x @ layer["qkv"]).reshape(batch, length, 3, heads, -1)
        mixed = jax.nn.dot_product_attention(*jnp.moveaxis(qkv, 2, 0), is_causal=True)
        return mixed.reshape(x.shape) @ layer["out"]

    def loss(params, tokens):
        x = params["embed"][tokens]
        for number, layer in enumerate(params["layers"]):
            with jax.named_scope(f"layer{number}/attention"):
                x += attention(layer, norm(x))
            with jax.named_scope(f"layer{number}/mlp"):
                x += jax.nn.gelu(norm(x) @ layer["up"]) @ layer["down"]
        with jax.named_scope("head"):
            logits = jax.nn.log_softmax(norm(x) @ params["embed"].T)
            return -jnp.take_along_axis(logits[:, :-1], tokens[:, 1:, None], -1).mean()

    @jax.jit
    def train_step(params, tokens):
        return jax.tree.map(lambda p, g: p - 0.01 * g, params, jax.grad(loss)(params, tokens))

    params = {
        "embed": weights(vocabulary, width),
        "layers": [
            {
                "qkv": weights(width, 3 * width),
                "out": weights(width, width),
                "up": weights(width, 4 * width),
                "down": weights(4 * width, width),
            }
            for _ in range(layers)
        ],
    }
    return train_step, params, jax.random.randint(next(keys), (batch, length), 0, vocabulary)


def _path(folder, kind):
    return Path(folder).resolve() / kind / "host0.xplane.pb"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help="tpu, gpu or cpu (default: all)")
    parser.add_argument("--events", type=int, help="events per capture (default: 2.2 to 3 million)")
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(EVENTS):
        parser.error(f"unknown kind: {', '.join(sorted(unknown))}")
    for kind in arguments.kinds or EVENTS:
        path = _path(arguments.folder, kind)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name("unfinished")
            events = arguments.events or EVENTS[kind]
            if kind in REPEATED:
                write_repeated(REPEATED[kind], events, unfinished)
            else:
                write_training(events, unfinished)
            unfinished.rename(path)
        events = count_events(xspace.read(path))
        print(f"{path}: {events:,} events, {path.stat().st_size / 1e6:.0f} MB", file=sys.stderr)


if __name__ == "__main__":
    main()
