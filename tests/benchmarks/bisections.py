"""How often `bisect` names the commit, in real repositories of 32 commits and on busy cores.

    python tests/benchmarks/bisections.py [TRIALS] [FIRST_SEED]

Three bisections run at once, so on two cores each competes with the others. Each repository has
one planted slowdown, and one harmless commit that adds a little work.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from measure import describe_machine, print_verdicts

from support import regressions

COMMITS, AT_ONCE = 32, 3
CASES = list(product(regressions.KINDS, ("jax", "torch")))


def trial(seed):
    kind, framework = CASES[seed % len(CASES)]
    culprit, decoy = random.Random(seed).sample(range(1, COMMITS), 2)
    with tempfile.TemporaryDirectory() as folder:
        repository, commits = regressions.plant(
            Path(folder, "code"), framework, kind, commits=COMMITS, culprit=culprit, decoy=decoy
        )
        words = ["bisect", commits[0], "HEAD", "--format", "json", "--db", "../runs.duckdb"]
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "opledger", *words, "train.py"],
            cwd=repository.folder,
            capture_output=True,
            text=True,
        )
    found = json.loads(done.stdout or '{"commit": null, "causes": [], "recorded": 0}')
    outcome = {None: "none", commits[culprit]: "right"}.get(found["commit"], "wrong")
    cause = next(iter(found["causes"]), {})
    has_cause = cause.get("cause") in regressions.CAUSES[kind]
    print(
        f"{seed:3} {framework:6}{kind:10}{outcome:6}{found['recorded']:3} runs "
        f"{time.monotonic() - start:4.0f} s  by {found.get('evidence')}: {found.get('reasons')} "
        f"{cause.get('cause')} at {cause.get('user_source')}",
        *([] if outcome == "right" else ["\n", done.stderr]),
        flush=True,
    )
    return outcome, found["recorded"], has_cause, has_cause and bool(cause["user_source"])


def main(trials=30, first_seed=0):
    print(describe_machine())
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(trial, range(first_seed, first_seed + trials)))
    outcomes, runs, causes, lines = zip(*results, strict=True)
    counts = Counter(outcomes)
    print(f"Runs: median {median(runs):g}, most {max(runs)}.")
    print(f"The first cause was the planted one in {sum(causes)}, with a line in {sum(lines)}.")
    return not print_verdicts(
        [
            ("right in 90%", f"{counts['right']} of {trials}", counts["right"] >= 0.9 * trials),
            ("never wrong", str(counts["wrong"]), not counts["wrong"]),
        ]
    )


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
