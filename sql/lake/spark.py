"""Starts Spark, and runs a query on a lake with it."""

import atexit
import importlib.util
import logging
import os
import re
import shutil
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..engine import queries, scratch
from ..engine.connections import scratch_connection
from ..engine.errors import OpledgerError, QueryError
from ..engine.queries import Table
from ..store import file, migrations
from .manifests import Lake

log = logging.getLogger("opledger")

_MASTER = re.compile(r"local(\[.+\])?|local-cluster\[.+\]|yarn|(spark|k8s)://.+")
_CONNECT_WAIT_S = 5
_JAVA_ADVICE = "Install Java 17 or 21 (on Debian: apt install default-jre-headless)"
_SETTINGS = {
    "spark.app.name": "opledger",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.unionOutputPartitioning": "false",  # with it, a join after a union can fail
}
_LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "4",
}


def session(master: str | None = None) -> Any:
    """The process's one SparkSession, which is started on first use."""
    if importlib.util.find_spec("pyspark") is None:
        raise OpledgerError("Spark needs PySpark. Install it: pip install pyspark")
    _require_java()
    if master is not None:
        _require_master(master)
    # PySpark warns of pandas versions on import, and nothing here uses pandas.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    try:
        running = SparkSession.active()
    except PySparkRuntimeError:
        return _start(master or "local[*]")
    if master not in (None, running.sparkContext.master):
        raise OpledgerError(
            f"This process already runs Spark on {running.sparkContext.master}, so it cannot "
            f"use {master}."
        )
    return running


def run_query(lake: Lake, text: str, master: str | None = None) -> Table:
    """Runs one read-only query, written in DuckDB's SQL."""
    from . import transpile

    # An empty warehouse finds mistakes before Java starts, and names the columns as DuckDB does.
    with closing(scratch_connection(temp_directory="")) as duck, file.empty(duck):
        migrations.create_views(duck, temporary=False)
        duck.execute("SET enable_external_access = false")
        queries.require_read_only(duck, text)
        with queries.explained_errors(duck, text):
            columns = duck.sql(text).columns
        plan = transpile.to_spark(text)
        if plan.unchecked:
            log.warning(
                "Spark runs its own %s, which may differ from DuckDB's.", ", ".join(plan.unchecked)
            )
        schemas = {
            table: ", ".join(
                f"`{name}` {transpile.spark_type(kind)}"
                for name, kind, *_ in duck.execute(f"DESCRIBE {table}").fetchall()
            )
            for table in plan.tables
        }
    snapshot = lake.snapshot(use_index=False)
    files = {
        table: [lake.address(table, run_id, digest) for run_id, digest, _ in snapshot.files(table)]
        for table in schemas
    }
    spark = session(master).newSession()  # so that this query's views are its own
    if spark.version.startswith(("4.1.", "4.2.")):  # whose fast reader lacks BYTE_STREAM_SPLIT
        spark.conf.set("spark.sql.parquet.enableVectorizedReader", "false")
    with explained_failures("run the query", QueryError):
        for table, schema in schemas.items():
            stored = spark.read.schema(schema).parquet(*map(_hadoop_path, files[table]))
            stored.createTempView(table)
        for step in plan.steps.values():
            frame = spark.sql(step.select)
            # A macro's few rows are used many times over, and Spark would plan each use anew.
            (frame.localCheckpoint() if step.is_macro else frame).createTempView(step.name)
        result = spark.sql(plan.select)
        if len(result.columns) != len(columns):
            raise QueryError("Spark gives this query other columns. Run it with --engine duckdb.")
        return Table(columns, [tuple(map(_plain, row)) for row in result.collect()])


@contextmanager
def explained_failures(doing: str, kind: type[OpledgerError] = OpledgerError) -> Iterator[None]:
    """Keeps the cause of a failure, without Java's stack."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JError, PySparkException) as error:
        java = getattr(error, "java_exception", None)
        lines = str(error if java is None else java.getMessage()).strip().splitlines() or [""]
        # A task's Python traceback ends with its cause.
        causes = [line for line in lines if re.match(r"[\w.]+Error: ", line)]
        cause = causes[-1] if causes else lines[0]
        if re.search("No FileSystem for scheme|FileSystem not found", cause):
            cause += ". Give Spark that store's Hadoop connector, or use --engine duckdb."
        raise kind(f"Spark could not {doing}: {cause}") from error


def _require_java() -> None:
    if home := os.environ.get("JAVA_HOME"):
        if not shutil.which("java", path=Path(home, "bin")):
            raise OpledgerError(
                f"Spark needs Java, and JAVA_HOME ({home}) has no bin/java. "
                f"{_JAVA_ADVICE}, and correct or unset JAVA_HOME."
            )
    elif not shutil.which("java"):
        raise OpledgerError(
            f"Spark needs Java, and none was found. {_JAVA_ADVICE}, or set JAVA_HOME."
        )


def _require_master(master: str) -> None:
    """Checks that the master answers, as Spark itself would retry a dead one for a minute."""
    advice = "Give spark://HOST:PORT of a running master, or leave --master out to run here."
    if not _MASTER.fullmatch(master):
        raise OpledgerError(f"{master!r} is not a Spark master. {advice}")
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        try:
            url = urlsplit(f"//{address}")
            if not (url.hostname and url.port):
                raise ValueError("it needs a host and a port")
            socket.create_connection((url.hostname, url.port), _CONNECT_WAIT_S).close()
            return
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
    raise OpledgerError(f"The Spark master {master} cannot be reached: {cause}. {advice}")


def _start(master: str) -> Any:
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway
    from pyspark.logger import PySparkLogger
    from pyspark.sql import SparkSession

    until_exit = ExitStack()
    atexit.register(until_exit.close)
    folder = until_exit.enter_context(scratch.folder())
    settings = {**_SETTINGS, "spark.master": master}
    environment = {"PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}
    if master.startswith("local"):
        settings |= _LOCAL_SETTINGS
        environment = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    # These would print every error a second time, as JSON.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    with _environment(environment), (folder / "log").open("w") as output:
        try:
            gateway = launch_gateway(conf, {"cwd": folder, "stdout": output, "stderr": output})
        except PySparkRuntimeError as error:
            said = " ".join((folder / "log").read_text(errors="replace").splitlines()[:3])
            raise OpledgerError(f"Java could not start Spark: {said}\n{_JAVA_ADVICE}.") from error
        with explained_failures(f"start on {master}"):
            spark = SparkSession(SparkContext(conf=conf, gateway=gateway))
    atexit.register(_stop, spark, gateway.proc)
    return spark


def _stop(spark: Any, java: Any) -> None:
    with suppress(Exception):  # Java may be gone already
        spark.stop()
    if java is not None:
        java.stdin.close()  # its signal to exit
        java.wait()


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _hadoop_path(address: str) -> str:
    """Hadoop takes a path for a pattern, and has its own name for S3."""
    url = address if "://" in address else f"file://{Path(address).absolute()}"
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", re.sub("^s3://", "s3a://", url))


def _plain(value: Any) -> Any:
    """A value from Spark, as DuckDB would give it."""
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        return int(value)
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.asDict(recursive=True) if hasattr(value, "asDict") else value
