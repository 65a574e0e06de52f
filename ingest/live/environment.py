"""The facts about this process that explain a change in speed. Never the whole environment."""

import os
import platform
from importlib import metadata

from ...sql.engine import git
from ...sql.store import commits

_PACKAGES = {
    "jax": (
        *("jax", "jaxlib", "libtpu", "jax-cuda12-plugin", "jax-cuda13-plugin", "jax-rocm7-plugin"),
        *("flax", "optax", "equinox", "keras", "numpy"),
    ),
    "torch": ("torch", "triton", "transformers", "keras", "numpy"),
}
_VARIABLES = {
    "jax": ("XLA_FLAGS", "LIBTPU_INIT_ARGS"),
    "torch": ("OMP_NUM_THREADS", "PYTORCH_CUDA_ALLOC_CONF"),
}


def describe_software(framework: str) -> dict[str, object]:
    """Without importing the framework."""
    facts: dict[str, object] = {"python_version": platform.python_version()}
    facts |= {name.lower(): os.environ.get(name) or None for name in _VARIABLES[framework]}
    return facts | {f"{package}_version": _version(package) for package in _PACKAGES[framework]}


def describe_jax() -> dict[str, object]:
    import jax

    return describe_software("jax") | {
        "device_kind": jax.local_devices()[0].device_kind,
        "jax_enable_x64": jax.config.values.get("jax_enable_x64") or None,
        "jax_default_matmul_precision": jax.config.values.get("jax_default_matmul_precision"),
    }


def describe_checkout() -> dict[str, object]:
    if not (commit := git.commit_of("HEAD")):
        return {}
    changes = git.ask("status", "--porcelain", "--untracked-files=no")
    return {
        "git_commit": commit,
        "git_dirty": None if changes is None else str(bool(changes)).lower(),
        "git_branch": git.ask("branch", "--show-current") or None,
        commits.PROPERTY: commits.lineage_of(commit),
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
