"""`profile()` and `record` on real PyTorch jobs, each in a process of its own."""

import os
import subprocess
import sys

import pytest

from support.browser import free_port
from support.libraries import require_torch
from support.repositories import Repository

pytestmark = pytest.mark.slow

MODEL = """
import sys, time
import torch
torch.set_num_threads(1)
net = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.ReLU(), torch.nn.Linear(32, 8))
def train(pause=0.02):
    time.sleep(pause)
    net(torch.ones(16, 64)).sum().backward()
"""
FLOPS = 2 * 16 * (2 * 64 * 32 + 3 * 32 * 8)  # the first layer's input needs no gradient


@pytest.fixture
def run(tmp_path, db_path):
    require_torch()

    def run_script(text, *launcher, status=0):
        (tmp_path / "job.py").write_text(text)
        done = subprocess.run(
            [sys.executable, *launcher, "job.py"],
            cwd=tmp_path,
            env=os.environ | {"OPLEDGER_DB": str(db_path)},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        return done

    return run_script


def matmul_flops(db, name):
    query = """SELECT sum(flops * executions) FROM op_work JOIN runs USING (run_id)
        WHERE name = ? AND op_class = 'matmul'"""
    return db.sql(query, [name]).item()


def op_types(db, run="latest"):
    return set(db.ops(run, side="device", idle=False)["op_type"])


def test_a_block_has_steps_shapes_and_the_commit_and_jax_is_not_imported(run, db, tmp_path):
    commit = Repository(tmp_path).commit()
    blocks = """
import opledger
train()
with opledger.profile(name="inside") as capture:
    for _ in range(6):
        with capture.step():
            train()
with opledger.profile(name="before") as capture:
    for _ in range(6):
        capture.step()
        train()
with opledger.profile(name="after", python_tracer=True) as capture:
    for _ in range(7):
        train()
        capture.step()
assert "jax" not in sys.modules
"""
    run(MODEL + blocks)
    for row in db.runs().to_dicts():
        assert (row["step_basis"], row["git_commit"], row["warning_count"]) == ("step", commit, 0)
        assert row["steady_steps"] in (4, 5, 6)
        assert row["step_time_us"] >= 15_000
    assert matmul_flops(db, "inside") == 6 * FLOPS
    assert "Sequential_0/Linear_0" in db.ops("after", by="layer")["layer"]
    assert "torch_version" in db.sql("FROM run_properties")["key"]


def test_the_framework_is_needed_only_if_it_is_in_doubt(run, db):
    blocks = """
import jax, opledger
try:
    opledger.profile().__enter__()
except opledger.OpledgerError as error:
    print(error)
with opledger.profile(name="torch", framework="torch"):
    train()
jax.numpy.ones(3)
with opledger.profile(name="jax") as capture:
    for _ in range(4):
        with capture.step():
            jax.numpy.tanh(jax.numpy.ones((64, 64))).block_until_ready()
"""
    assert "both imported" in run(MODEL + blocks).stdout
    assert "aten::addmm" in op_types(db, "torch")
    assert "tanh" in op_types(db, "jax")
    assert db.runs()["step_basis"][0] == "step"


RECORD = "-m", "opledger", "record"


def test_an_unchanged_script_is_recorded(run, db):
    loop = """
optimizer = torch.optim.SGD(net.parameters(), 0.1)
for _ in range(8):
    train()
    optimizer.step()
assert type(torch) is type(sys) and "jax" not in sys.modules
"""
    run(MODEL + loop, *RECORD, "--name", "whole")
    assert db.runs()["step_basis"].item() == "repeat"
    assert db.runs()["step_time_us"].item() >= 15_000
    assert matmul_flops(db, "whole") == 8 * FLOPS


def test_a_window_opens_and_closes_while_the_script_goes_on(run, db):
    loop = """
import glob
torch.sin(torch.ones(3))
is_early = torch.autograd._profiler_enabled()
while not glob.glob("logs/*/*.json"):
    train()
torch.cos(torch.ones(3))
print(is_early)
"""
    done = run(MODEL + loop, *RECORD, "--after", "8", "--duration", "0.5", "--log-dir", "logs")
    assert "aten::addmm" in op_types(db)
    assert "aten::cos" not in op_types(db)
    assert ("aten::sin" in op_types(db)) == (done.stdout == "True\n")  # if importing took 8 s


def test_the_scripts_own_profiler_comes_first(run, db, tmp_path):
    own = """
train()
with torch.profiler.profile() as own:
    torch.cos(torch.ones(3))
own.export_chrome_trace("own.json")
"""
    assert "recording ends here" in run(MODEL + own, *RECORD).stderr
    assert "aten::cos" in (tmp_path / "own.json").read_text()
    assert op_types(db) & {"aten::addmm", "aten::cos"} == {"aten::addmm"}


@pytest.mark.parametrize("jax_first", [True, False])
def test_a_jax_job_with_pytorchs_loader_is_recorded_as_jax(run, db, jax_first):
    script = "import jax\n" if jax_first else ""
    script += "import torch\nx = torch.ones(64, 64).numpy()\nimport jax\njax.numpy.tanh(x)"
    run(script, *RECORD)
    assert "tanh" in op_types(db)
    assert not [each for each in op_types(db) if each.startswith("aten::")]


JOB = (
    MODEL
    + """
import contextlib, opledger
import torch.distributed as dist
dist.init_process_group("gloo")
net = torch.nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(net.parameters(), 0.1)
with TRACER:
    for _ in range(8):
        train(0.2 if dist.get_rank() else 0.001)
        optimizer.step()
dist.destroy_process_group()
"""
)


@pytest.mark.parametrize(
    ("tracer", "launcher"), [("opledger.profile()", ()), ("contextlib.nullcontext()", RECORD)]
)
def test_a_torchrun_job_is_one_run(run, db, db_path, tracer, launcher):
    place = "--master-addr", "127.0.0.1", "--master-port", str(free_port())
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node", "2", *place
    run(JOB.replace("TRACER", tracer), *torchrun, *launcher)
    assert db.sql("SELECT host_count, device_count FROM runs").rows() == [(2, 2)]
    assert db.sql("SELECT rank FROM stragglers").rows() == [(1,)]
    assert db.sql("SELECT message FROM run_warnings").rows() == []
    assert not list(db_path.parent.glob("*.ranks"))
