"""What a timeline says of itself: enough to tell which others it belongs with."""

from dataclasses import dataclass

PYTORCH, XLA = "PyTorch", "XLA"


@dataclass(frozen=True)
class Outline:
    """None stands for what the file does not say."""

    profiler: str = XLA
    platform: str | None = None
    """TPU or GPU."""
    host: str | None = None
    rank: int | None = None
    world_size: int | None = None
    start_s: float | None = None
    """Since 1970."""
    length_s: float = 0
    records: str | None = None
    """A digest of a JSON trace that stays the same if it is saved in another layout or encoding."""
    threads: tuple[str, ...] = ()
    """A digest of each thread's slices, which stays the same when traces are merged."""
    is_merged: bool = False
    """Whether it holds several processes."""
    communicates: bool = False
    """Whether it ran collectives, and so may be one part of a job."""
