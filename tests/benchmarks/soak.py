"""Kills writers at random moments, and races many at once. No acknowledged write may be lost.

python tests/benchmarks/soak.py [--kills 1000] [--writers 32] [--seed 0]
"""

import argparse
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import measure

import opledger
from opledger.api.lakes import SharedLake
from opledger.sql import warehouse
from opledger.sql.store import pruning
from support import jobs
from support.released import unpack_warehouse
from support.xspace import write_capture

ACTIONS = ("ingest", "prune", "rm", "rebuild", "migration", "lake export")
CAPTURES = 8
RUNS = """
SELECT name, labels, is_pruned, event_count,
    (SELECT count(*) FROM events AS e WHERE e.run_id = r.run_id),
    (SELECT sum(self_ps) FROM _ops AS o WHERE o.run_id = r.run_id)
FROM runs AS r
"""
STORED_EVENTS = "SELECT (SELECT count(*) FROM _events) + (SELECT count(*) FROM _plain_events)"

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["__main__", "opledger.ingest.load.trees", "numpy"])


def require(condition, *facts):
    if not condition:
        sys.exit("FAILED: " + "\n".join(map(str, facts)))


def state(path, op_times, *, is_lake=False):
    """Each run's labels and whether it is pruned, once it is seen to be whole."""
    if is_lake and not (path / "opledger-lake.json").exists():
        return {}
    with warehouse.reading(path) as connection:
        rows = connection.execute(RUNS).fetchall()
        ((stored,),) = connection.execute(STORED_EVENTS).fetchall()
    require(stored == sum(row[4] for row in rows), "events belong to no run", path)
    for name, _, is_pruned, due, events, op_time in rows:
        require(events == (0 if is_pruned else due), "events are missing", path, name)
        require(op_time and op_times.setdefault(name, op_time) == op_time, "ops differ", path, name)
    return {name: (labels, is_pruned) for name, labels, is_pruned, *_ in rows}


def act(folder, action, name, number, told):
    db = opledger.connect(folder / ("old.duckdb" if action == "migration" else "soak.duckdb"))
    if number % 2:  # as for a team mate's file
        pruning._owners = lambda path: path
    told.send("began")
    if action == "ingest":
        db.ingest(folder / name, name=name, labels={"n": number})
    elif action == "migration":
        db.label(name, {"n": number})
    elif action == "lake export":
        SharedLake(str(folder / "lake")).export(db)
    else:
        {"prune": db.prune, "rm": db.remove, "rebuild": db.rebuild}[action](name)
    told.send("done")


def attempt(folder, action, name, number, delay_s, stop):
    """The seconds that it took, or None if it was stopped before it said so."""
    heard, told = processes.Pipe(duplex=False)
    worker = processes.Process(target=act, args=(folder, action, name, number, told))
    worker.start()
    told.close()
    heard.recv()
    began = time.monotonic()
    if not heard.poll(delay_s):
        os.kill(worker.pid, stop)
    try:
        heard.recv()
        return time.monotonic() - began
    except EOFError:
        return None
    finally:
        worker.join()
        require(worker.exitcode in (0, -stop), action, name, f"exited with {worker.exitcode}")


def outcome(before, action, name, number):
    after = dict(before)
    if action in ("ingest", "migration"):
        after[name] = (before.get(name, ({},))[0] | {"n": str(number)}, False)
    elif action == "prune":
        after[name] = (before[name][0], True)
    elif action == "rm":
        del after[name]
    return after


def check_lake(before, found, exported, is_done):
    due = {
        name: (labels, is_pruned and before.get(name, (None, True))[1])
        for name, (labels, is_pruned) in exported.items()
    }
    for name in {*before, *found, *due}:
        allowed = [(before | due).get(name)] + [before.get(name)] * (not is_done)
        require(found.get(name) in allowed, "the lake differs", name, found.get(name), allowed)


def kill_at_random(folder, kills, chance):
    names = [f"job{number}" for number in range(CAPTURES)]
    for number, name in enumerate(names):
        write_capture(folder / name, jobs.gpu_job(40 + number, steps=100))
    op_times, usual_s, counts = {}, {}, defaultdict(Counter)
    runs, lake, number = {}, {}, 0
    while sum(each["killed"] for each in counts.values()) < kills:
        number += 1
        action = min(ACTIONS, key=lambda each: counts[each]["killed"] + 5 * chance.random())
        action = action if len(runs) > 2 else "ingest"
        name, path, before = chance.choice(list(runs or names)), folder / "soak.duckdb", runs
        if action == "ingest":
            name = chance.choice([n for n in names if runs.get(n, (None, True))[1]] or names)
        elif action == "migration":
            name, path = "base", folder / "old.duckdb"
            path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            before = state(unpack_warehouse(1, path).path, op_times)
        elif action == "lake export" and chance.random() < 0.3:
            shutil.rmtree(folder / "lake", ignore_errors=True)
            lake = {}
        # Most of each action is reading, so the later moments are tried more often.
        delay_s = usual_s[action] * 1.3 * chance.random() ** 0.6 if action in usual_s else 300
        stop = chance.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
        took_s = attempt(folder, action, name, number, delay_s, stop)
        usual_s[action] = (
            (usual_s.get(action, took_s) + took_s) / 2 if took_s else usual_s[action] * 1.03
        )

        found, after = state(path, op_times), outcome(before, action, name, number)
        allowed = [after] if took_s else [before, after]
        require(found in allowed, f"after {action} {name}", found, *allowed)
        has_changed = found != before
        if action == "lake export":
            seen = state(folder / "lake", op_times, is_lake=True)
            check_lake(lake, seen, runs, is_done=bool(took_s))
            has_changed, lake = seen != lake, seen
        elif action != "migration":
            runs = found
        counts[action].update(["acknowledged"] if took_s else ["killed"] + ["late"] * has_changed)

    for action, name in [("ingest", names[0]), ("prune", names[0])]:
        attempt(folder, action, name, 0, 300, signal.SIGKILL)
    left = [*(folder / "tmp").glob("opledger*"), *folder.glob("soak.duckdb.[nw]*")]
    require(not left, "scratch was left", *left)
    return counts


def race(folder, number):
    db, name = opledger.connect(folder / "race.duckdb"), f"writer{number}"
    for suffix, matmul_us in (("", 100 + number), ("-gone", 1000 + number)):
        jobs.store(db, jobs.gpu_job(matmul_us), name + suffix)
    db.label("base", {name: "was here"})
    if number % 2:
        pruning._owners = lambda path: path
    (db.prune if number % 4 < 2 else db.rebuild)(name)
    db.remove(f"{name}-gone")
    own = unpack_warehouse(1, folder / f"{name}.duckdb")
    own.remove("slower", "gpu")
    with warehouse.writing(own.path) as connection:  # as if it had ingested the capture itself
        connection.execute("UPDATE _runs SET ingested_at = make_timestamp(?)", [number])
    own.label("base", {name: "was here"})
    own.ingest(folder / name, name=name)
    SharedLake(str(folder / "race-lake")).export(own)


def race_writers(folder, writers):
    before = state(unpack_warehouse(1, folder / "race.duckdb").path, op_times := {})
    with ProcessPoolExecutor(writers, mp_context=processes) as pool:
        list(pool.map(race, [folder] * writers, range(writers)))
    names = [f"writer{number}" for number in range(writers)]
    base = {"base": (before["base"][0] | dict.fromkeys(names, "was here"), False)}
    due = before | base | {name: ({}, number % 4 < 2) for number, name in enumerate(names)}
    require((found := state(folder / "race.duckdb", op_times)) == due, "the race lost", found)
    due = base | dict.fromkeys(names, ({}, False))
    require((found := state(folder / "race-lake", op_times)) == due, "the lake lost", found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, default in (("--kills", 1000), ("--writers", 32), ("--seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    print(measure.describe_machine("duckdb"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "tmp").mkdir()
        os.environ["TMPDIR"] = str(folder / "tmp")
        counts = kill_at_random(folder, options.kills, random.Random(options.seed))
        measure.print_table(
            ["Action", "Killed", "Killed, but with a change stored", "Acknowledged"],
            [[a, *(counts[a][key] for key in ("killed", "late", "acknowledged"))] for a in ACTIONS],
        )
        began = time.monotonic()
        race_writers(folder, options.writers)
        print(f"\n{options.writers} writers raced for {time.monotonic() - began:.0f} s.")
    print("Every acknowledged write was there, and every run whole.")


if __name__ == "__main__":
    main()
