"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    ".".join(("opledger", *path.relative_to(ROOT).with_suffix("").parts)): ast.parse(
        path.read_text("utf-8")
    )
    for folder in ("api", "app", "data", "ingest", "sql")
    for path in (ROOT / folder).rglob("*.py")
}
HEAVY = {
    *("altair", "fsspec", "google", "jax", "llvmlite", "numba", "numpy"),
    *("polars", "py4j", "pyarrow", "pyspark", "rich", "sqlglot", "streamlit"),
}
LOADER = "opledger.ingest.load"  # 20 ms, which a query need not wait for


def imported_by(node, module):
    """The modules that one statement may import."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
    return [base, *(f"{base}.{alias.name}" for alias in node.names)]


@cache
def is_heavy(module):
    """Whether importing it loads a heavy library."""
    if module.startswith(LOADER) or module.partition(".")[0] in HEAVY:
        return True
    if module not in SOURCES:
        return False
    return any(
        is_heavy(name) for node in SOURCES[module].body for name in imported_by(node, module)
    )


def test_an_import_inside_a_function_is_heavy_or_not_on_every_system():
    late = {
        (module, node.lineno): imported_by(node, module)
        for module, tree in SOURCES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom) and imported_by(node, module) != ["fcntl"]
    }
    assert late
    assert [place for place, names in late.items() if not any(map(is_heavy, names))] == []


def holds_sql(module):
    """Docstrings are left out, as a command's help may show a query."""
    tree = SOURCES[module]
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    return any(
        re.search(r"\b(SELECT|FROM|WHERE|GROUP BY|ORDER BY|JOIN)\s", str(node.value))
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and node not in docstrings
    )


def test_the_commands_and_the_app_hold_no_sql():
    assert holds_sql("opledger.api.selects.ops")
    holders = [name for name in SOURCES if name.startswith("opledger.app.") and holds_sql(name)]
    assert holders == ["opledger.app.cli.demo"]  # which prints a query for the user to try
