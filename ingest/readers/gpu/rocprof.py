"""What rocprofv3's database and its JSON have in common."""

import re

from .timeline import COPY, KERNEL, Gpu, Kind, Timeline

_TARGET = re.compile(r"gfx(\d+)(\d)[\da-f]")


def new_timeline() -> Timeline:
    """Its clock counts from the boot, which still tells whether two processes ran together."""
    return Timeline("rocprofv3", "AMD", epoch_ns=0)


def gpu(product: str | None, target: str | None, cores: int | None) -> Gpu:
    found = _TARGET.match(target or "")
    major, minor = map(int, found.groups()) if found else (None, None)
    return Gpu(product or None, major, minor, cores and int(cores))


def kernel(
    name: str, pid: int, device: int, stream: int, queue: int, shared: int, *sizes: int
) -> Kind:
    """`sizes` are those of its grid, in threads, and of a workgroup."""
    threads, block = sizes[:3], sizes[3:]
    grid = (-(-total // max(each, 1)) for total, each in zip(threads, block, strict=True))
    return Kind(
        pid,
        KERNEL,
        name.removesuffix(".kd"),
        stream or -1 - (queue or 0),  # streams are 0 unless HIP was traced
        device,
        grid=",".join(map(str, grid)),
        block=",".join(map(str, block)),
        static_shared=shared or 0,
    )


def copy(pid: int, stream: int, source: int | None, target: int | None) -> Kind | None:
    """Between the GPUs of these numbers, or the host."""
    device = source if target is None else target
    if device is None:
        return None
    way = "to".join("H" if each is None else "D" for each in (source, target))
    return Kind(pid, COPY, f"Memcpy {way}", stream or 0, device)


def is_call(category: str) -> bool:
    """Only HIP's calls count. Those of the layers below it are nested inside them."""
    return category.startswith("HIP_RUNTIME_API")
