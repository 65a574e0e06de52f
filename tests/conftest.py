import itertools

import pytest

import opledger
from support import commands
from support.browser import chromium, open_page, serve  # noqa: F401 (fixtures)
from support.economy import economy  # noqa: F401 (fixture)
from support.machine import small_disk, team_folder  # noqa: F401 (fixtures)
from support.released import sample, sample_bytes  # noqa: F401 (fixtures)
from support.stores import minio, s3  # noqa: F401 (fixtures)
from support.xspace import write_capture


@pytest.fixture
def db_path(tmp_path):
    return tmp_path / "ledger.duckdb"


@pytest.fixture
def db(db_path):
    """An empty warehouse."""
    return opledger.connect(db_path)


@pytest.fixture
def capture(tmp_path):
    """Writes a trace, or a list with one per host, to a new capture folder and returns it."""
    numbers = itertools.count()

    def write(trace):
        return write_capture(tmp_path / f"capture{next(numbers)}", trace)

    return write


@pytest.fixture
def check(db, capture):
    """Ingests a trace and compares a query's rows, in order, with the expected tuples."""

    def run(*, trace, query, expect):
        db.ingest(capture(trace))
        assert db.sql(query).rows() == [tuple(map(_roughly, row)) for row in expect]

    return run


def _roughly(value):
    """Lets a number be off by the few picoseconds that splitting wall time rounds away."""
    return pytest.approx(value, abs=1e-5) if type(value) in (int, float) else value


@pytest.fixture
def cli(db_path, tmp_path):
    """Runs the command on the same warehouse as `db` and returns the finished process.

    The exit status must be `status`; pass None to accept any.
    """

    def run(*arguments, status=0, env=None, input=""):
        env = {"OPLEDGER_DB": str(db_path), "COLUMNS": ""} | (env or {})
        done = commands.run(list(map(str, arguments)), cwd=tmp_path, env=env, input=input)
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stderr}"
        return done

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"chromium", "cluster", "minio", "s3"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
