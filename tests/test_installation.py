"""The package as users get it: built, and run away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("api", "app", "data", "ingest", "sql")
TOP_FILES = ("__init__.py", "__main__.py", "py.typed")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in (*FOLDERS, "tests"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (*TOP_FILES, "dev.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (built,) = (source / "dist").glob("*.whl")
    return built


def test_the_wheel_holds_every_source_file_under_one_name(wheel):
    expected = {f"opledger/{name}" for name in TOP_FILES} | {
        f"opledger/{path.relative_to(ROOT).as_posix()}"
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == expected


def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    venv.create(tmp_path / "venv", symlinks=True)
    # On PYTHONPATH the dependencies are found, but the link to the checkout among them is not run.
    search = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    environment = {k: v for k, v in os.environ.items() if k != "OPLEDGER_DB"} | {
        "PYTHONPATH": search
    }
    done = subprocess.run(
        [tmp_path / "venv/bin/python", "-m", "opledger", "demo"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for expected in ("shape in layer_1/mlp", "demo-transformer-wide (more work)", "Try next"):
        assert expected in done.stdout
    assert (tmp_path / "opledger.duckdb").exists()


@pytest.mark.parametrize(
    ("action", "unwanted"),
    [
        ("db.ingest(sys.argv[2])", "jax xprof pandas polars streamlit numba"),
        (
            "cli(['ops', '--db', sys.argv[1]], standalone_mode=False)",
            "jax numba numpy polars sqlglot opledger.ingest",
        ),
    ],
)
def test_commands_import_only_what_they_use(action, unwanted, db, capture):
    from support.xspace import op, tpu

    db.ingest(capture(tpu(op("dot", 0, 1))))
    script = (
        "import sys, opledger; from opledger.app.cli import cli;"
        "db = opledger.connect(sys.argv[1]);"
        f"{action}; print('loaded:', [m for m in {unwanted.split()} if m in sys.modules])"
    )
    other = capture(tpu(op("dot", 0, 2)))
    done = subprocess.run(
        [sys.executable, "-c", script, db.path, other], capture_output=True, text=True
    )
    assert done.stdout.endswith("loaded: []\n"), done.stderr
