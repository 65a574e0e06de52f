"""What `record` patches in Python and JAX still works the way that it assumes."""

import subprocess
import sys
from types import SimpleNamespace

import jax
import pytest

import opledger
from opledger.ingest.live.trace import patches
from support.browser import free_port


def output_of(script, folder):
    start = "from opledger.ingest.live.trace import patches\n"
    done = subprocess.run(
        [sys.executable, "-c", start + script], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_an_action_runs_once_as_soon_as_its_module_is_whole(tmp_path):
    (tmp_path / "library.py").write_text("print('loading')\nVALUE = 'whole'")
    script = """
patches.when_imported("library", lambda module: print(module.VALUE))
print("waiting")
import library, library
print("imported")
patches.when_imported("library", lambda module: print("at-once"))
"""
    assert output_of(script, tmp_path) == ["waiting", "loading", "whole", "imported", "at-once"]


def test_every_way_to_start_jaxs_profiler_is_wrapped():
    copy = SimpleNamespace(**vars(jax.profiler))
    if hasattr(copy, "ProfileSession"):
        copy.ProfileSession = type("Session", (copy.ProfileSession,), {})
    patches.wrap_profiler(copy, lambda function: lambda *_, **__: "wrapped", print)

    assert (copy.start_trace("logs"), copy.stop_trace()) == ("wrapped", "wrapped")
    with copy.trace("logs") as entered:
        assert entered == "wrapped"
    if hasattr(copy, "ProfileSession"):
        assert copy.ProfileSession.start(None) == "wrapped"
    # A new name here may be a new way to start it. The server starts none by itself.
    starters = {
        name for name in vars(jax.profiler) if name.startswith("start") or "Session" in name
    }
    assert starters <= {"start_trace", "start_server", "ProfileSession"}


@pytest.mark.parametrize("python_tracer", [False, True])
def test_python_calls_are_traced_only_on_request(db, python_tracer):
    def helper():
        return jax.numpy.ones(3) + 1

    with opledger.profile(db=db, python_tracer=python_tracer):
        helper()
    traced = db.sql("SELECT count(*) FROM events WHERE name LIKE '$% helper'").item()
    assert traced == python_tracer


def test_a_thread_that_watches_the_main_one_sees_it_end(tmp_path):
    script = """
import threading
print(threading.main_thread().is_alive())
patches.end_main_thread()
watcher = threading.Thread(target=lambda: print(threading.main_thread().is_alive()))
watcher.start()
watcher.join()
"""
    assert output_of(script, tmp_path) == ["True", "False"]


def test_the_first_proposal_for_a_key_stands(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    script = f"""
import jax
print(patches.agree("key", "alone"))
jax.distributed.initialize("{address}", 1, 0, coordinator_bind_address="{address}")
print(patches.agree("key", "first"), patches.agree("key", "second"), patches.agree("new", "third"))
"""
    assert output_of(script, tmp_path) == ["alone", "first", "first", "third"]
