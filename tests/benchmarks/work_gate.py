"""How often `check --work` is right on real CPU captures, while busy loops load every core.

    python tests/benchmarks/work_gate.py [TRIALS]

Each trial captures both sides afresh, with a few steps more or fewer from one capture to the next.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ |= {"JAX_ENABLE_X64": "1", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}

import jax

import opledger
from support.scenarios import BASES, SCENARIOS, Scenario, warmed_up

CHECKED = {name: each for name, each in SCENARIOS.items() if each.does_more_work} | {
    "unchanged": SCENARIOS["unchanged"],
    "unchanged_bare": SCENARIOS["unchanged_bare"],
    "unchanged_serving": Scenario("serving", BASES["serving"]),
}


def one_trial(runners):
    """The scenarios that were judged wrongly."""
    with tempfile.TemporaryDirectory() as folder:
        for name, run in runners.items():
            with jax.profiler.trace(Path(folder, "captures", name)):
                run(3 if "recompile" in name else random.randint(3, 5))
        db = opledger.connect(Path(folder, "trial.duckdb"))
        runs = dict(
            zip(runners, db.ingest([Path(folder, "captures", n) for n in runners]), strict=True)
        )
        for name, scenario in CHECKED.items():
            result = db.check(runs[name], against=runs[scenario.base], work=True)
            if result.verdict != ("more work" if scenario.does_more_work else "no more work"):
                print(f"WRONG {name}: {result.verdict}: {result.reasons}")
                yield name


def main(trials=50):
    jobs = {each.base: BASES[each.base] for each in CHECKED.values()}
    jobs |= {name: each.job for name, each in CHECKED.items()}
    runners = {name: warmed_up(jobs[name]) for name in sorted(jobs)}
    wrong = Counter()
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for trial in range(1, int(trials) + 1):
            wrong.update(one_trial(runners))
            print(f"Trial {trial}: {wrong.total()} wrong so far", flush=True)
    for name in CHECKED:
        print(f"{name}: right in {int(trials) - wrong[name]} of {trials}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
