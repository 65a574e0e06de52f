"""Real captures, read in place from `shared/corpus` beside the checkout."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3] / "shared" / "corpus"

TPU = ["tpu-v6e-inference", "tpu-v4-matmul-1", "tpu-v4-matmul-26", "tpu-v4-matmul-100"]
JAX_GPU = ["amd-jax-attention", "amd-jax-conv-08", "amd-jax-conv-legacy", "amd-jax-gemm"]
TENSORFLOW = "nvidia-tf-v100"
VALID = [*TPU, *JAX_GPU, TENSORFLOW]
CORRUPT = "corrupt-tpu-v6e-utf8"


def folder(name):
    """The capture's folder. Without the corpus the test is skipped, except in CI."""
    if not ROOT.is_dir():
        reason = f"the corpus of real captures is not at {ROOT}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return ROOT / name


def xplanes_at_hand(*names):
    """For a test that has generated captures, and takes real ones too where it can."""
    return [xplane(name) for name in names] if ROOT.is_dir() or os.environ.get("CI") else []


def xplane(name):
    return folder(name) / "host0.xplane.pb"


def case(name):
    """A capture that shows one kind of fault, from `shared/cases`."""
    return folder(name).parents[1] / "cases" / name


def from_the_field(name):
    """A large job's capture, from `shared/field`."""
    return folder(name).parents[1] / "field" / name
