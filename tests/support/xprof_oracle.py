"""XProf's own answers for a capture."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

VERSION = "2.24.4"


def framework_op_stats(capture, *, idle=True):
    return _tables(capture, "framework_op_stats")[0 if idle else 1]


def hlo_stats(capture):
    return _tables(capture, "hlo_stats")[0]


def kernel_stats(capture):
    return _tables(capture, "kernel_stats")[0]


def _tables(capture, tool):
    """Runs a tool on a file or a folder of hosts. Each table is a list of dicts by column id."""
    from xprof.convert import raw_to_tool_data

    assert version("xprof") == VERSION, f"the tests compare with XProf {VERSION}"
    capture = Path(capture)
    files = sorted(capture.glob("*.xplane.pb")) if capture.is_dir() else [capture]
    # XProf caches results beside its input, so it only ever sees a copy.
    with tempfile.TemporaryDirectory() as scratch:
        copies = [str(shutil.copyfile(file, Path(scratch) / file.name)) for file in files]
        data, _ = raw_to_tool_data.xspace_to_tool_data(copies, tool, {})
    assert data, f"XProf gave no {tool} for {capture}"
    tables = json.loads(data)
    return [_rows(table) for table in (tables if isinstance(tables, list) else [tables])]


def _rows(table):
    columns = [column["id"] for column in table["cols"]]
    return [
        {name: cell and cell.get("v") for name, cell in zip(columns, row["c"], strict=False)}
        for row in table.get("rows", [])
    ]
