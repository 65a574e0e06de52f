"""Plants one change in a drawn model, captures it before and after on the CPU, and scores the first
cause that the diff names. It needs JAX, Flax, Optax and PyTorch.

    python tests/benchmarks/planted.py [FIRST_SEED [TRIALS]]

Seeds take the changes and the frameworks in turn. All else is drawn.
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import planted_flax
import planted_torch
from measure import describe_machine, print_table, print_verdicts
from planted_changes import CHANGES, LAYERS, Block, Job

import opledger

STEPS = 8
FRAMEWORKS = {"jax": planted_flax, "torch": planted_torch}
PLANTS = [(name, each) for name, change in CHANGES.items() for each in change.frameworks]


def warmed_up(framework, job):
    """A function that runs a step, and the seconds that it takes."""
    turn = framework.trainer(job)
    turn(0)
    started = time.perf_counter()
    turn(1)
    return turn, time.perf_counter() - started


def first_cause(framework, jobs, scratch):
    db = opledger.connect(scratch / "ledger.duckdb")
    for name, job in zip(("base", "new"), jobs, strict=True):
        framework.capture(warmed_up(framework, job)[0], STEPS, scratch / name)
        db.ingest(scratch / name, name=name)
    return next(db.diff("base", "new").causes.iter_rows(named=True), None)


def trial(seed, scratch):
    """The change, and the scores of the cause's kind and of its layer."""
    draw = random.Random(seed)
    name, framework_name = PLANTS[seed % len(PLANTS)]
    change, framework = CHANGES[name], FRAMEWORKS[framework_name]
    layers = draw.choices(LAYERS, k=draw.randint(2, 4))
    place = draw.randrange(len(layers))
    layers[place] = draw.choice(change.layers)
    job = Job(tuple(Block(layer) for layer in layers))
    step_s = warmed_up(framework, job)[1] if change.of_job else 0
    found = first_cause(framework, change.jobs(job, place, step_s, draw), scratch)
    if found is None:
        kind = layer = "unknown"
    else:
        kind = "right" if found["cause"] == change.cause else "wrong"
        layer = score_of_layer(found, framework, place, len(layers))
    if not change.of_block:
        layer = None  # a change to the whole job is in every layer, or in none
    if {kind, layer} - {"right", None}:
        print(f"{seed}: {name} at {place} of {layers} in {framework_name}: {found}", flush=True)
    return name, kind, layer


def score_of_layer(found, framework, place, blocks):
    parts = (found["layer"] or "").split("/")
    named = [each for each in range(blocks) if framework.block_name(each) in parts]
    return "unknown" if not named else "right" if named == [place] else "wrong"


def main(first_seed=0, trials=99):
    scores = []
    for seed in range(first_seed, first_seed + trials):
        with tempfile.TemporaryDirectory() as scratch:
            scores.append(trial(seed, Path(scratch)))
    words = ("right", "unknown", "wrong")
    both = Counter((name, max(filter(None, each), key=words.index)) for name, *each in scores)
    print(describe_machine("jax", "flax", "torch"))
    print_table(["Change", *words], [[name, *(both[name, w] for w in words)] for name in CHANGES])
    verdicts = []
    for at, subject in enumerate(("kind", "layer"), 1):
        counts = Counter(score[at] for score in scores if score[at])
        right, wrong, of = counts["right"], counts["wrong"], counts.total()
        verdicts += [
            (f"The {subject} is right in 90%", f"{right} of {of}", right >= 0.9 * of),
            (f"The {subject} is wrong in 2%", f"{wrong} of {of}", wrong <= 0.02 * of),
        ]
    return not print_verdicts(verdicts)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
