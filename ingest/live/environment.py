"""The facts about this process that explain a change in speed. Never the whole environment."""

import os
import platform
import subprocess
from importlib import metadata

_PACKAGES = (
    *("jax", "jaxlib", "libtpu", "jax-cuda12-plugin", "jax-cuda13-plugin", "jax-rocm7-plugin"),
    *("flax", "optax", "equinox", "keras", "numpy"),
)
_VARIABLES = {"XLA_FLAGS": "xla_flags", "LIBTPU_INIT_ARGS": "libtpu_init_args"}


def describe_environment() -> dict[str, object]:
    import jax

    facts: dict[str, object] = {
        "python_version": platform.python_version(),
        "device_kind": jax.local_devices()[0].device_kind,
        "jax_enable_x64": jax.config.values.get("jax_enable_x64") or None,
        "jax_default_matmul_precision": jax.config.values.get("jax_default_matmul_precision"),
    }
    facts |= {key: os.environ.get(variable) or None for variable, key in _VARIABLES.items()}
    facts |= {f"{package}_version": _version(package) for package in _PACKAGES}
    if commit := _git("rev-parse", "HEAD"):
        changes = _git("status", "--porcelain", "--untracked-files=no")
        facts["git_commit"] = commit
        facts["git_dirty"] = None if changes is None else str(bool(changes)).lower()
    return facts


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _git(*arguments: str) -> str | None:
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=10,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
