"""What a timer counts. Gates and a hand-set clock stand in for speed."""

import threading
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

import opledger
from opledger import OpledgerError, Timer
from opledger.ingest.live.trace import timers


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, was_read=threading.Event())

    def read():
        now = clock.now
        clock.was_read.set()
        return now

    monkeypatch.setattr(timers, "time", SimpleNamespace(perf_counter_ns=read))
    return clock


class Work:
    """An output that is ready once its gate opens, and takes 50 ns."""

    def __init__(self, clock):
        self.clock, self.gate = clock, threading.Event()

    def block_until_ready(self):
        assert self.gate.wait(30)
        self.clock.now += 50


def test_on_cpu_stop_does_not_block_and_later_work_is_not_counted(clock):
    work = Work(clock)
    timer = Timer.start("cpu")
    timer.stop({"y": [work], "note": "text"})
    assert clock.now == 0
    clock.was_read.clear()
    work.gate.set()
    assert clock.was_read.wait(30)
    clock.now += 1000
    assert timer.elapsed_ns() == timer.elapsed_ns() == 50


def test_other_platforms_synchronise_at_both_ends(clock, monkeypatch):
    device = type("Device", (), {"platform": "tpu"})()
    earlier, work = Work(clock), Work(clock)
    earlier.sharding = SimpleNamespace(device_set={device})
    monkeypatch.setattr(jax, "live_arrays", lambda _: [earlier])
    earlier.gate.set()
    work.gate.set()
    timer = Timer.start(device)
    timer.stop(work)
    assert (clock.now, timer.elapsed_ns()) == (100, 50)


def test_a_block_waits_for_work_that_it_was_not_told_about():
    x = jnp.ones((600, 600))
    with Timer.start() as timer:
        y = x @ x @ x
    assert timer.elapsed_ns() > 0
    assert y.is_ready()


def test_outputs_may_be_donated_after_stop():
    step = jax.jit(lambda a, b: (a @ a / 400, b + 1), donate_argnums=(0, 1))
    state, started = (jnp.ones((400, 400)), jnp.zeros(3)), []
    for _ in range(5):
        started.append(Timer.start())
        state = step(*state)
        started[-1].stop(state)
        state = step(*state)
    assert all(timer.elapsed_ns() > 0 for timer in started)
    assert state[1][0] == 10


def test_a_registered_timer_serves_its_platform_until_it_is_removed(clock):
    seen = []
    opledger.register_timer(
        "cpu", lambda device: SimpleNamespace(stop=seen.append, elapsed_ns=lambda: 7)
    )
    try:
        ours = Timer.start()
    finally:
        opledger.register_timer("cpu", None)
    ours.stop("y")
    with Timer.start() as built_in:
        pass
    assert (ours.elapsed_ns(), seen, built_in.elapsed_ns()) == (7, ["y"], 0)


def test_misuse_is_named():
    timer = Timer.start()
    with pytest.raises(OpledgerError, match="still running"):
        timer.elapsed_ns()
    with pytest.raises(OpledgerError, match="traced function"):
        jax.jit(timer.stop)(1.0)
    timer.stop()
    with pytest.raises(OpledgerError, match="already stopped"):
        timer.stop()
    with pytest.raises(OpledgerError, match="no device 'cpu:99'"):
        Timer.start("cpu:99")


def test_named_regions_are_stored_with_the_profile(db, clock):
    with Timer.start(name="outside"):
        pass
    with opledger.profile(db=db):
        for milliseconds in (3, 1):
            with Timer.start(name="forward"), Timer.start():
                jnp.arange(8).sum().block_until_ready()
                clock.now += milliseconds * 10**6
        Timer.start(name="forgotten")
    samples = db.sql("SELECT phase, time_ms FROM timing_samples ORDER BY sample").rows()
    assert samples == [("region:forward", 3), ("region:forward", 1)]
    assert "forgotten" in db.sql("SELECT message FROM run_warnings WHERE code='region_lost'").item()


def test_outputs_that_jax_cannot_look_into_are_waited_for_on_the_device(clock, monkeypatch):
    work = Work(clock)
    work.sharding = SimpleNamespace(device_set={jax.devices("cpu")[0]})
    work.gate.set()
    timer = Timer.start("cpu")
    monkeypatch.setattr(jax, "live_arrays", lambda platform: [work])
    timer.stop(SimpleNamespace(y=work))
    assert timer.elapsed_ns() == 50
