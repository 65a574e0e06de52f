"""Models to draw, and the changes to plant in them. A model is a stack of a framework's layers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

WIDTH, LENGTH = 128, 32
LAYERS = ("dense", "attention", "convolution", "recurrent")


@dataclass(frozen=True)
class Block:
    layer: str
    hidden: int = 256
    dtype: str = "float32"
    window: int = 3
    stretch: int = 1
    repeats: int = 1
    has_adapter: bool = False
    has_gate: bool = False
    recomputes: bool = False
    is_frozen: bool = False


@dataclass(frozen=True)
class Job:
    blocks: tuple[Block, ...]
    batch: int = 32
    microbatches: int = 1
    loader_s: float = 0
    pause_s: float = 0
    recompiles: bool = False


class Change(NamedTuple):
    cause: str
    of_block: dict | None = None
    """For each field, the values to draw from."""
    of_job: Callable[[float], dict] | None = None
    """Given the time of a step, in seconds."""
    layers: tuple[str, ...] = LAYERS
    frameworks: tuple[str, ...] = ("jax", "torch")
    is_undone: bool = False

    def jobs(self, job, place, step_s, draw):
        """The first run's and the second's."""
        blocks = list(job.blocks)
        fields = {name: draw.choice(values) for name, values in (self.of_block or {}).items()}
        blocks[place] = replace(blocks[place], **fields)
        changed = replace(job, blocks=tuple(blocks), **self.of_job(step_s) if self.of_job else {})
        return (changed, job) if self.is_undone else (job, changed)


CHANGES = {
    "wider layer": Change("shape", {"hidden": (384, 512, 768)}),
    "narrower layer": Change("shape", {"hidden": (384, 512, 768)}, is_undone=True),
    "longer sequence": Change("shape", {"stretch": (2, 3)}, layers=LAYERS[:3]),
    "larger window": Change("shape", {"window": (5, 7, 11)}, layers=("convolution",)),
    "larger batch": Change("shape", of_job=lambda _: {"batch": 64}),
    "wider type": Change("dtype", {"dtype": ("float64",)}),
    "narrower type": Change("dtype", {"dtype": ("float64",)}, is_undone=True),
    "layer repeated": Change("calls", {"repeats": (2, 3)}),
    "layer added": Change("calls", {"has_adapter": (True,)}),
    "layer removed": Change("calls", {"has_adapter": (True,)}, is_undone=True),
    "elementwise work added": Change("calls", {"has_gate": (True,)}),
    "recomputation": Change("calls", {"recomputes": (True,)}),
    "layer frozen": Change("calls", {"is_frozen": (True,)}),
    "accumulation": Change("calls", of_job=lambda _: {"microbatches": 3}),
    "slow loader": Change("annotation", of_job=lambda step_s: {"loader_s": step_s}),
    "untraced pause": Change("host", of_job=lambda step_s: {"pause_s": step_s}),
    "recompilation": Change("compile", of_job=lambda _: {"recompiles": True}, frameworks=("jax",)),
}
