"""Runs the kernels as machine code where that pays, and as plain Python elsewhere.

Importing Numba and loading its cache costs more than decoding most captures. So Numba compiles
the kernels once, we keep the object code, and later processes load it with llvmlite alone.
"""

import ctypes
import hashlib
import logging
import os
import platform
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ....sql.exhaustion import require_room
from . import kernels

log = logging.getLogger("opledger")

# A process that has read this much would soon lose more to Python than compiling costs.
_WORTH_COMPILING_BYTES = 500_000
_COMPILING_MIB = 340  # of address space. Numba loads SciPy's BLAS, which hangs if it finds none.
_DIGEST_SIZE = hashlib.sha256().digest_size


class _Runner:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bytes_seen = 0
        self._engine: Any = None  # owns the code's memory
        self._compiled: dict[str, Callable[..., int]] = {}

    def prepare(self, input_bytes: int) -> None:
        with self._lock:
            self._bytes_seen += input_bytes
            if self._compiled:
                return
            cache = _cache_file()
            code = _read_cache(cache)
            if code is None and self._bytes_seen >= _WORTH_COMPILING_BYTES and _may_compile():
                log.info("Compiling the decoder. This happens once.")
                code = _compile()
                _write_cache(cache, code)
            if code is not None:
                self._engine, self._compiled = _load(code)

    def call(self, name: str, *arrays: np.ndarray[Any, Any]) -> int:
        if name in self._compiled:
            return self._compiled[name](*[array.ctypes.data for array in arrays])
        return int(getattr(kernels, name)(*(array.reshape(-1).data for array in arrays)))


runner = _Runner()


def _cache_file() -> Path:
    import llvmlite

    source = Path(kernels.__file__).read_bytes() + Path(__file__).read_bytes()
    target = f"{llvmlite.__version__} {sys.platform} {platform.machine()}"
    digest = hashlib.sha256(source + target.encode()).hexdigest()[:16]
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(folder, "opledger", f"decoder-{digest}.o")


def _read_cache(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, code = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _write_cache(path: Path, code: bytes) -> None:
    with suppress(OSError):  # without a cache, the next process compiles again
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(hashlib.sha256(code).digest() + code)
        Path(draft.name).replace(path)


def _target_machine() -> Any:
    """Code for any processor of this architecture, as a home folder may serve many machines."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        opt=3, jit=True
    )


def _may_compile() -> bool:
    """NUMBA_DISABLE_JIT, or Numba's configuration file, may forbid it."""
    require_room(_COMPILING_MIB)
    import numba

    return not numba.config.DISABLE_JIT


def _compile() -> bytes:
    import numba
    from llvmlite import binding
    from numba.extending import register_jitable

    for helper in kernels.HELPERS:
        register_jitable(forceinline=True)(helper)
    pointers = {"b": numba.types.CPointer(numba.uint8), "q": numba.types.CPointer(numba.int64)}
    module = binding.parse_assembly("")
    for name, arguments in kernels.ENTRY_POINTS.items():
        signature = numba.int64(*(pointers[letter] for letter in arguments))
        function = numba.cfunc(signature, error_model="numpy")(getattr(kernels, name))
        part = binding.parse_assembly(function.inspect_llvm())
        part.get_function(function.native_name).name = f"opledger_{name}"
        module.triple, module.data_layout = part.triple, part.data_layout
        module.link_in(part)
    return bytes(_target_machine().emit_object(module))


def _load(code: bytes) -> tuple[Any, dict[str, Callable[..., int]]]:
    from llvmlite import binding

    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, {
        name: ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * len(arguments))(
            engine.get_function_address(f"opledger_{name}")
        )
        for name, arguments in kernels.ENTRY_POINTS.items()
    }
