"""How often the verdict and the top row are right, on real CPU captures with planted changes.

    python tests/benchmarks/verdicts.py [ROUNDS]

Each round captures every scenario afresh, in a warehouse with no history to learn the noise from.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import opledger
from support import scenarios

TARGET = 0.95


def has_right_top_row(diff, scenario):
    """Where nothing changed, no row that was added or removed may hold a twentieth of a step."""
    if scenario.top:
        return scenarios.is_named(scenarios.top_row(diff), scenario.top)
    unmatched = [row for row in diff.table.records() if row["status"] != "matched"]
    return all(abs(row["delta_us"]) < diff.base_us / 20 for row in unmatched)


def one_round(tally):
    with tempfile.TemporaryDirectory() as folder:
        db = opledger.connect(Path(folder, "scenarios.duckdb"))
        clock = scenarios.capture_all(db.path)
        for name, scenario in scenarios.SCENARIOS.items():
            diff, check = db.diff(scenario.base, name), db.check(name, against=scenario.base)
            ratio = clock[name] / clock[scenario.base]
            right = ("slower",) if scenario.top else ("no change", "inconclusive")
            facts = {
                "trials": True,
                "right verdicts": diff.verdict in right and check.verdict in right,
                "right top rows": has_right_top_row(diff, scenario),
                "unchanged": not scenario.top,
                "unchanged and inconclusive": not scenario.top and diff.verdict == "inconclusive",
                "twice as slow": bool(scenario.top) and ratio >= 2,
                "twice as slow and passed": bool(scenario.top) and ratio >= 2 and check.passed,
            }
            tally.update({fact: int(holds) for fact, holds in facts.items()})
            is_right = facts["right verdicts"] and facts["right top rows"]
            top = scenarios.top_row(diff)["name"]
            print(f"{'' if is_right else 'WRONG':6}{name:16}{ratio:6.2f}x  {diff.verdict:13}{top}")


def main(rounds=10):
    tally = Counter()
    for _ in range(int(rounds)):
        one_round(tally)
    for fact, count in tally.items():
        print(f"{fact}: {count}")
    shares = [tally[fact] / tally["trials"] for fact in ("right verdicts", "right top rows")]
    print("Right: {:.1%} of verdicts and {:.1%} of top rows.".format(*shares))
    return min(shares) < TARGET or tally["twice as slow and passed"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
