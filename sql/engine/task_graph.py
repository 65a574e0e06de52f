"""Runs SQL tasks side by side, each after those that it needs.

DuckDB plans on one thread, and scans a table of under 122,880 rows on one. So tables of ops keep
several cores busy only as several queries.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from graphlib import TopologicalSorter

from .connections import Connection


@dataclass(frozen=True)
class Task:
    run: Callable[[Connection], None]
    reads: frozenset[str]
    writes: str


def run_tasks(connection: Connection, tasks: Sequence[Task], at_once: int) -> None:
    """The result is that of running them in the order given."""
    needs = _needs(tasks)
    rank = _longest_chains(needs) if at_once > 1 else [-place for place in needs]
    order = TopologicalSorter(needs)
    order.prepare()
    ready: list[int] = []
    running: dict[Future[None], tuple[int, Connection]] = {}
    with ExitStack() as held:
        free = [held.enter_context(connection.cursor()) for _ in range(at_once)]
        workers = held.enter_context(ThreadPoolExecutor(at_once))
        held.callback(_stop, running)
        while order.is_active():
            ready = sorted([*ready, *order.get_ready()], key=rank.__getitem__)
            while ready and free:
                place, cursor = ready.pop(), free.pop()
                running[workers.submit(tasks[place].run, cursor)] = place, cursor
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                place, cursor = running.pop(future)
                future.result()
                order.done(place)
                free.append(cursor)


def _stop(running: Mapping[Future[None], tuple[int, Connection]]) -> None:
    """Interrupts until all have stopped, as an interrupt between two statements is lost."""
    while wait(running, timeout=0.01).not_done:
        for _, cursor in running.values():
            cursor.interrupt()


def _needs(tasks: Sequence[Task]) -> dict[int, set[int]]:
    writer: dict[str, int] = {}
    readers: dict[str, set[int]] = {}
    needs = {}
    for place, task in enumerate(tasks):
        written = {writer[name] for name in (*task.reads, task.writes) if name in writer}
        needs[place] = written | readers.pop(task.writes, set())
        writer[task.writes] = place
        for name in task.reads:
            readers.setdefault(name, set()).add(place)
    return needs


def _longest_chains(needs: Mapping[int, set[int]]) -> list[int]:
    """For each task, how many must follow it one after another."""
    lengths = [0] * len(needs)
    for place in reversed(range(len(needs))):
        for earlier in needs[place]:
            lengths[earlier] = max(lengths[earlier], lengths[place] + 1)
    return lengths
