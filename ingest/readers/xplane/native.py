"""Runs the loops of decoding.py as machine code where that pays, and as plain Python elsewhere.

Importing Numba and loading its cache costs more than decoding most captures. So Numba compiles the
loops once, we keep the object code, and later processes load it with llvmlite alone.
"""

import ctypes
import logging
import platform
import sys
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ....sql.engine import user_cache
from ....sql.engine.exhaustion import require_room, shortage
from . import decoding

log = logging.getLogger("opledger")

# A process that has read this much would soon lose more to Python than compiling costs.
_WORTH_COMPILING_BYTES = 500_000
# The address space that compiling needs. Numba takes 340 MiB, and loads SciPy's BLAS, which hangs
# if none is left. The rest is for the stage and the warehouse, which other threads are making.
_COMPILING_MIB = 540


class _Runner:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bytes_seen = 0
        self._has_failed = False
        self._engine: Any = None  # owns the code's memory
        self._compiled: dict[str, Callable[..., int]] = {}

    def prepare(self, input_bytes: int) -> None:
        with self._lock:
            self._bytes_seen += input_bytes
            if self._compiled or self._has_failed:
                return
            try:
                if code := self._object_code():
                    self._engine, self._compiled = _load(code)
            except Exception as error:
                if shortage(error):
                    raise
                self._has_failed = True
                log.warning("The decoder runs as plain Python, which is slow: %s", error)

    def _object_code(self) -> bytes | None:
        sources = (Path(each).read_text("utf-8") for each in (decoding.__file__, __file__))
        tools = (version("numba"), version("llvmlite"), sys.platform, platform.machine())
        kept = user_cache.place_for("decoder.o", *sources, *tools)
        code = user_cache.read(kept)
        if code is None and self._bytes_seen >= _WORTH_COMPILING_BYTES and _may_compile():
            log.info("Compiling the decoder. This happens once.")
            code = _compile()
            user_cache.write(kept, code)
        return code

    def call(self, name: str, *arrays: np.ndarray[Any, Any]) -> int:
        if name in self._compiled:
            return self._compiled[name](*[array.ctypes.data for array in arrays])
        return int(getattr(decoding, name)(*(array.reshape(-1).data for array in arrays)))


runner = _Runner()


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

    for helper in decoding.HELPERS:
        register_jitable(forceinline=True)(helper)
    pointers = {"b": numba.types.CPointer(numba.uint8), "q": numba.types.CPointer(numba.int64)}
    module = binding.parse_assembly("")
    for name, arguments in decoding.ENTRY_POINTS.items():
        signature = numba.int64(*(pointers[letter] for letter in arguments))
        function = numba.cfunc(signature, error_model="numpy")(getattr(decoding, name))
        part = binding.parse_assembly(function.inspect_llvm())
        part.get_function(function.native_name).name = f"opledger_{name}"
        module.triple, module.data_layout = part.triple, part.data_layout
        module.link_in(part)
    # Nothing links Numba's runtime in, and LLVM would end the process on a call to it.
    outside = [
        each for each in (*module.functions, *module.global_variables) if each.is_declaration
    ]
    if names := [each.name for each in outside if not each.name.startswith("llvm.")]:
        raise RuntimeError(f"its machine code would need {', '.join(names)}")
    return bytes(_target_machine().emit_object(module))


def _load(code: bytes) -> tuple[Any, dict[str, Callable[..., int]]]:
    from llvmlite import binding

    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    functions: dict[str, Callable[..., int]] = {}
    for name, arguments in decoding.ENTRY_POINTS.items():
        if not (address := engine.get_function_address(f"opledger_{name}")):
            raise RuntimeError(f"its machine code lacks {name}")
        signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * len(arguments))
        functions[name] = signature(address)
    return engine, functions
