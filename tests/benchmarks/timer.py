"""Checks that a Timer agrees with a blocked wall clock on a computation of about 50 ms."""

import statistics
import sys
import time

import jax
import jax.numpy as jnp
from measure import describe_machine, print_table

from opledger import Timer

ROUNDS = 31
TOLERANCE = 0.1


@jax.jit
def work(x, repeats):
    return jax.lax.fori_loop(0, repeats, lambda _, y: jnp.tanh(y @ x), x)


def blocked(*arguments):
    start = time.perf_counter_ns()
    work(*arguments).block_until_ready()
    return time.perf_counter_ns() - start


def timed(*arguments, then=None):
    timer = Timer.start()
    y = work(*arguments)
    timer.stop(y)
    later = then(y, arguments[1]) if then else None
    jax.block_until_ready(later)
    return timer.elapsed_ns()


def main():
    x = jnp.ones((256, 256))
    repeats = round(100 * 50e6 / statistics.median(blocked(x, 100) for _ in range(7)))
    ways = {
        "Blocked wall clock": lambda: blocked(x, repeats),
        "Timer": lambda: timed(x, repeats),
        "Timer, with as much work again after `stop`": lambda: timed(x, repeats, then=work),
    }
    rounds = [[way() for way in ways.values()] for _ in range(ROUNDS)]
    times = [statistics.median(column) / 1e6 for column in zip(*rounds, strict=True)]
    ratios = [statistics.median(row[n] / row[0] for row in rounds) for n in range(len(ways))]
    print(describe_machine("jax"))
    rows = zip(ways, times, ratios, strict=True)
    print_table(["", "Median", "Ratio"], [[w, f"{t:.1f} ms", f"{r:.3f}"] for w, t, r in rows])
    if any(abs(ratio - 1) > TOLERANCE for ratio in ratios):
        sys.exit(f"The timer is more than {TOLERANCE:.0%} from the wall clock.")


if __name__ == "__main__":
    main()
