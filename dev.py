"""Sets up .venv with the tested versions, then runs a task in it. Needs only Python 3.11+.

python3 dev.py demo            profile three small models and show them
python3 dev.py test [ARG...]   run the tests; arguments go to pytest
python3 dev.py quick [ARG...]  the same, without the slow ones
python3 dev.py test-oldest     run a smoke set, or those given, on the declared lower bounds
python3.13 dev.py test-newest  run a smoke set of live measuring on the newest JAX
python3 dev.py lint            check style, types, the layers of imports and the SQL
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLD_DUCKDB = VENV / "duckdb-1.5"  # the oldest that must be able to read a warehouse
LINKED = VENV / "linked/opledger"
OLDEST_VENV = ROOT / ".venv-oldest"
# Between them, these use every dependency and each way to write or read a warehouse.
OLDEST_TESTS = (
    "tests/api/test_export.py",
    "tests/api/test_history.py",
    "tests/api/test_prune.py",
    "tests/app/test_cli.py",
    "tests/app/test_sandbox.py::test_memory_is_bounded",
    "tests/app/test_sandbox.py::test_ordinary_queries_run",
    "tests/app/test_ui_pages.py::test_a_page_draws_without_an_error",
    "tests/ingest/live/test_collectors.py",
    "tests/ingest/live/test_record_patches.py",
    "tests/ingest/live/test_training_step.py",
    "tests/ingest/test_batches.py",
    "tests/ingest/test_decoder.py",
    "tests/ingest/test_reports.py",
    "tests/ingest/test_what_is_a_run.py::test_packing_changes_neither_a_run_nor_its_id",
    "tests/sql/test_cases.py",
    "tests/sql/test_lake.py::test_every_view_gives_the_same_rows",
    "tests/test_cookbook.py",
    "tests/test_environments.py",
)
# Those left out start many processes.
NEWEST_TESTS = (
    "tests/ingest/live",
    "--ignore=tests/ingest/live/test_processes.py",
    "--ignore=tests/ingest/live/test_record.py",
    "--ignore=tests/ingest/live/test_torch_recording.py",
)


def run(*arguments: object, cwd: Path = ROOT, python: Path = PYTHON) -> None:
    call(python, "-m", *arguments, cwd=cwd)


def call(*command: object, cwd: Path = ROOT) -> None:
    if status := subprocess.call(list(map(str, command)), cwd=cwd):
        sys.exit(status)


def install_quickly(*requirements: object, python: Path = PYTHON) -> None:
    """With uv, which takes a quarter of pip's time and does not read pip's settings."""
    if not shutil.which("uv", path=python.parent):
        run("pip", "install", "--quiet", "--constraint", "constraints.txt", "uv", python=python)
    run("uv", "pip", "install", "--quiet", *requirements, python=python)


def install(extras: str) -> None:
    """Installs again only when what is asked for has changed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed-{hashlib.sha256(wanted + extras.encode()).hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Installing into .venv. This takes a minute or two, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    requirements = ("--constraint", "constraints.txt", "--editable", f".{extras}")
    if extras:
        install_quickly(*requirements)
    else:
        run("pip", "install", "--quiet", *requirements)
    if os.name != "nt":
        link_package()
    for old in VENV.glob("installed-*"):
        old.unlink()
    stamp.touch()


def link_package() -> None:
    """Editors and checkers know a package by its folder's name, and a clone may have any."""
    shutil.rmtree(LINKED, ignore_errors=True)
    LINKED.mkdir(parents=True)
    for name in ("__init__.py", "__main__.py", "api", "app", "data", "ingest", "sql"):
        (LINKED / name).symlink_to(ROOT / name)


def demo(*arguments: str) -> None:
    install("")
    run("opledger", "demo", *arguments, cwd=Path.cwd())
    print(f"\nThe opledger command is in {PYTHON.parent}: activate .venv to have it on your PATH.")


def test(*arguments: str) -> None:
    install("[dev]")
    if not OLD_DUCKDB.exists():
        install_quickly("--target", OLD_DUCKDB, "duckdb==1.5.0")
    run("pytest", "--numprocesses=auto", "--dist=loadfile", *arguments)


def lower_bounds() -> dict[str, str]:
    """For each dependency, the requirement that pins it to the oldest version that it allows."""
    pins = {}
    for each in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        if not (bounded := re.fullmatch(r"([\w-]+)>=([\d.]+)(,.*)?", each)):
            sys.exit(f"pyproject.toml gives {each} no lower bound. Write NAME>=VERSION.")
        pins[bounded[1]] = f"{bounded[1]}=={bounded[2]}"
    return pins


def test_oldest(*arguments: str) -> None:
    """In an environment of its own, which is made anew when a bound changes."""
    python = OLDEST_VENV / PYTHON.relative_to(VENV)
    wanted = [*lower_bounds().values(), "ipykernel", "playwright", "pytest", "pytest-xdist"]
    stamp = OLDEST_VENV / "installed"
    if not stamp.exists() or stamp.read_text().split() != wanted:
        venv.create(OLDEST_VENV, clear=True, with_pip=True, symlinks=os.name != "nt")
        install_quickly("--editable", ".", *wanted, python=python)
        stamp.write_text(" ".join(wanted))
    chosen = arguments or OLDEST_TESTS
    run("pytest", "--numprocesses=auto", "--dist=loadfile", *chosen, python=python)


def test_newest() -> None:
    """In an environment of its own, with nothing pinned."""
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, PYTHON.relative_to(VENV))
        install_quickly("--editable", ".", "pytest", "pytest-xdist", python=python)
        run("pytest", "--numprocesses=auto", "--dist=loadfile", *NEWEST_TESTS, python=python)


def lint() -> None:
    install("[dev]")
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    check_types()
    call(PYTHON.with_name("lint-imports"), "--no-cache")
    run("sqlfluff", "lint", "--processes=0", "sql")


def check_types() -> None:
    if ROOT.name.isidentifier():
        run("mypy", ".")
    else:  # mypy refuses a package in a folder such as opledger-main
        run("mypy", LINKED.relative_to(ROOT))


if __name__ == "__main__":
    task, *rest = sys.argv[1:] or [""]
    if task == "demo":
        demo(*rest)
    elif task == "test":
        test(*rest)
    elif task == "quick":
        test("-m", "not slow", *rest)
    elif task == "test-oldest":
        test_oldest(*rest)
    elif task == "test-newest" and not rest:
        test_newest()
    elif task == "lint" and not rest:
        lint()
    else:
        sys.exit(__doc__)
