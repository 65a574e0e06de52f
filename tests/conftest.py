import itertools
import os
import subprocess
import sys

import pytest

import opledger
from support.browser import chromium, open_page, serve  # noqa: F401 (fixtures)
from support.machine import small_disk, team_folder  # noqa: F401 (fixtures)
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
        done = subprocess.run(
            [sys.executable, "-m", "opledger", *map(str, arguments)],
            env=os.environ | {"OPLEDGER_DB": str(db_path), "COLUMNS": ""} | (env or {}),
            cwd=tmp_path,
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stderr}"
        return done

    return run


@pytest.fixture
def s3():
    """A local S3 server with one bucket: its filesystem, and the environment that leads to it."""
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    system = s3fs.S3FileSystem(key="test", secret="test", endpoint_url=endpoint)
    if system.exists("bucket"):  # the mock keeps its buckets for as long as the process lives
        system.rm("bucket", recursive=True)
        system.invalidate_cache()
    system.mkdir("bucket")
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    yield system, {**keys, "FSSPEC_S3_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
    server.stop()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"chromium", "cluster", "s3"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
