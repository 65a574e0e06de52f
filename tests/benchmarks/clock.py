"""Checks the times of real CPU captures against the wall clock of the loops that they profile."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
from measure import describe_machine, print_table

import opledger
from opledger.data import models

ROUNDS = 5


def profiled(db, work):
    """The run, and what `work` returned."""
    with opledger.profile(db=db) as capture:
        result = work()
    return capture.run, result


def train(db, widths, steps):
    """A loop that blocks only at its end. Gives its run and its wall time per step, in µs."""
    step, (initial, *batch) = models.transformer(widths)

    def loop(count=steps):
        params, started = initial, time.perf_counter()
        for number in range(count):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                params = step(params, *batch)
        jax.block_until_ready(params)
        return 1e6 * (time.perf_counter() - started) / count

    loop(5)
    return profiled(db, loop)


def device_time_over_blocked_time(db):
    chain = jax.jit(lambda x, up, down: jnp.tanh(x @ up) @ down)
    inputs = [jnp.full(shape, 0.01) for shape in [(1024, 1024), (1024, 2048), (2048, 64)]]

    def blocked_us():
        started = time.perf_counter()
        result = chain(*inputs).block_until_ready()
        return 1e6 * (time.perf_counter() - started), result

    blocked_us()
    run, clock_us = profiled(db, lambda: sum(blocked_us()[0] for _ in range(4)))
    return db.ops(run, side="device", idle=False)["wall_time_us"].sum() / clock_us


def step_time_over_wall_time(db):
    run, clock_us = train(db, (256, 4096), 20)
    return db.sql("SELECT step_time_us FROM runs WHERE run_id = ?", [run.run_id]).item() / clock_us


def diff_over_wall_times(db):
    (long, long_us), (short, short_us) = (train(db, (256, 256), steps) for steps in (20, 5))
    diff = db.diff(long, short)
    return (diff.new_us / diff.base_us) / (short_us / long_us)


# Each with how far from 1 its median may be.
CHECKS = {
    "Device time of calls that block": (device_time_over_blocked_time, 0.05),
    "Step time of a loop that blocks only at its end": (step_time_over_wall_time, 0.1),
    "A diff of 5 steps against 20": (diff_over_wall_times, 0.4),
}


def main():
    rows, missed = [], False
    with tempfile.TemporaryDirectory() as folder:
        db = opledger.connect(Path(folder, "ledger.duckdb"))
        for name, (check, tolerance) in CHECKS.items():
            ratio = statistics.median(check(db) for _ in range(ROUNDS))
            rows.append([name, f"{ratio:.3f}", f"±{tolerance:.0%}"])
            missed |= abs(ratio - 1) > tolerance
    print(describe_machine("jax"))
    print_table(["", "Ratio to the wall clock", "Allowed"], rows)
    return missed


if __name__ == "__main__":
    sys.exit(main())
