"""`opledger record` on scripts that know nothing of it."""

import json
import shlex
import subprocess

import pytest

pytestmark = pytest.mark.slow

WORK = """
import jax, jax.numpy as jnp, numpy as np
x = np.ones((64, 64), np.float32)
early = jax.jit(lambda x: jnp.sin(x @ x))
late = jax.jit(lambda x: jnp.cos(x @ x))
early(x).block_until_ready()
"""


@pytest.fixture
def record(cli, tmp_path):
    def run(text, *flags, arguments=(), status=0):
        (tmp_path / "job").mkdir(exist_ok=True)
        (tmp_path / "job/train.py").write_text(text)
        words = ["record", *flags, "job/train.py", *arguments]
        return cli(*words, status=status, env={"TMPDIR": str(tmp_path)})

    return run


def op_types(db):
    return set(db.ops(side="device", idle=False)["op_type"])


def test_the_script_runs_as_under_python_and_configures_jax_itself(record, db, tmp_path):
    script = f"""
import json, os, sys, __main__
os.environ["XLA_FLAGS"] = "--xla_cpu_enable_fast_math=false"
os.environ["JAX_ENABLE_X64"] = "1"
import jax
jax.config.update("jax_num_cpu_devices", 3)
{WORK}
os.chdir("job")
print(json.dumps([sys.argv, __name__, sys.path[0], __main__.x is x, jax.device_count(),
                  str(jnp.ones(1).dtype)]))
sys.exit(7)
"""
    arguments = ["--model", "theirs", "--help", "--", "a b"]
    flags = ["--db", db.path.name, "--model", "ours"]
    done = record(script, *flags, arguments=arguments, status=7)
    folder = str((tmp_path / "job").resolve())
    argv = ["job/train.py", *arguments]
    assert json.loads(done.stdout) == [argv, "__main__", folder, True, 3, "float64"]
    assert db.runs()["model"].to_list() == ["ours"]
    assert "sin" in op_types(db)


@pytest.mark.parametrize(
    ("ending", "status", "error"),
    [
        ("1 / 0", 1, "ZeroDivisionError"),
        (
            "import signal\nsignal.signal(2, signal.default_int_handler)\nsignal.raise_signal(2)",
            130,
            "KeyboardInterrupt",
        ),
        (
            "import signal, threading\n"
            "threading.Thread(target=threading.Event().wait).start()\n"
            "try: signal.raise_signal(signal.SIGTERM)\nexcept: pass",
            -15,
            "Stored",
        ),
    ],
)
def test_a_failing_script_keeps_its_traceback_and_its_profile(record, db, ending, status, error):
    done = record(WORK + ending, status=status)
    assert error in done.stderr
    assert "scripts.py" not in done.stderr
    assert "script_failed" in db.sql("FROM run_warnings")["code"]


def test_a_thread_that_outlives_the_script_is_traced_and_an_idle_pool_is_not_awaited(record, db):
    threads = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
def train():
    time.sleep(0.5)
    late(x).block_until_ready()
threading.Thread(target=train).start()
def monitor():
    while threading.main_thread().is_alive():
        sum(range(1000))
threading.Thread(target=monitor).start()
pool = ThreadPoolExecutor()
pool.submit(int)
"""
    record(WORK + threads)
    assert {"sin", "cos"} <= op_types(db)


def test_a_failure_to_store_loses_neither_the_job_nor_what_it_measured(record, cli, db, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "Start"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    timed = "import opledger\nopledger.Timer.start(name='late').stop(late(x))\nprint('done')"
    db.path.write_text("not a warehouse")
    done = record(WORK + timed, "--name", "kept", status=2)
    assert done.stdout == "done\n"
    db.path.unlink()
    cli(*shlex.split(done.stderr.partition("store it with: opledger ")[2]))
    assert db.runs().select("name", "git_commit").rows() == [("kept", commit)]
    assert db.sql("SELECT phase FROM timing_samples").rows() == [("region:late",)]


def test_the_scripts_own_profiler_comes_first(record, db, tmp_path):
    done = record(WORK + "with jax.profiler.trace('own'):\n    late(x).block_until_ready()")
    assert "recording ends here" in done.stderr
    assert list(tmp_path.glob("own/**/*.xplane.pb"))
    assert op_types(db) & {"sin", "cos"} == {"sin"}


def test_a_window_ends_while_the_script_goes_on(record, db):
    script = f"""{WORK}
import glob, time
while not glob.glob("logs/**/*.xplane.pb", recursive=True):
    early(x).block_until_ready()
    time.sleep(0.01)
late(x).block_until_ready()
"""
    record(script, "--duration", 1.5, "--log-dir", "logs")
    assert "cos" not in op_types(db)


def test_it_says_why_nothing_was_recorded(record, cli, db):
    assert "before the window began" in record(WORK, "--after", 3600, status=2).stderr
    assert "compiled no JAX program" in record("raise SystemExit('no data')", status=1).stderr
    assert "absent.py cannot be read" in cli("record", "absent.py", status=2).stderr
    assert not db.path.exists()
