"""Object stores on this machine."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

from support.browser import free_port

_INSTALLED_BY_CI = Path(__file__).parents[2] / ".venv-minio" / "bin"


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


@pytest.fixture
def minio(tmp_path, monkeypatch):
    """The URL of a lake on a real MinIO. Without one the test is skipped, except in CI."""
    program = shutil.which("minio") or shutil.which("minio", path=_INSTALLED_BY_CI)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("minio is not on PATH")
    import fsspec

    address, key = f"127.0.0.1:{free_port()}", "opledger-test"
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": key, "HOME": str(tmp_path)}
    offline = dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    command = [program, "server", "--quiet", "--address", address, tmp_path / "minio"]
    with subprocess.Popen(command, env=settings | offline, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for(f"http://{address}/minio/health/cluster")
            access = {"key": key, "secret": key, "endpoint_url": f"http://{address}"}
            monkeypatch.setitem(fsspec.config.conf, "s3", access)
            monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            fsspec.filesystem("s3", skip_instance_cache=True).mkdir("bucket")
            yield "s3://bucket/lake"
        finally:
            server.kill()


def _wait_for(url):
    for _ in range(300):
        try:
            return urlopen(url).close()
        except OSError:
            time.sleep(0.1)
    pytest.fail("MinIO did not start")
