"""How frameworks spell the ranges that they write with NVTX and roctx."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .timeline import NONE, RANGE, Kind, Timeline

BY_PYTORCH = "emit_nvtx"

_OPERATOR = re.compile(
    r"(.*?)(?=, (?:stashed seq|seq|op_id|sizes) = )(?:, (?:stashed )?seq = (-?\d{1,18}))?"
    r"(?:, op_id = \d+)?(?:, sizes = (\[[][\d, ]*\]))?",
    re.DOTALL,
)
_LAYER = re.compile(r"\{'Module': '([^']*)'")
_MODULE = re.compile(
    r"XlaModule:#(?:prefix=(.*),)?hlo_module=([^,]*)(?:,program_id=(\d{1,18}))?(?:,[^,]*)*#",
    re.DOTALL,
)
_THUNK = re.compile(r"Thunk:#(?:name=(.*),)?hlo_op=([^,]*)(?:,[^,]*)*#", re.DOTALL)
_COMPILATION = re.compile(r"XlaCompile(Backend)?:#module=([^,#]*)")
_XLA = re.compile(r"Xla[A-Z]\w+(:#|$)|Thunk:#")
_COLLECTIVE = re.compile(r"(?i)nccl(All_?(Reduce|Gather|to_?All)|Reduce|Broadcast|Send|Recv)")


class Module(NamedTuple):
    prefix: str
    """What the names of all its ops begin with."""
    name: str
    program_id: int | None


def add_ranges(timeline: Timeline, rows: Iterable[tuple[Any, ...]]) -> None:
    """A row is a start, an end, a pid, a thread, a domain, a text and a payload."""
    timeline.add(_without_serial_numbers(rows), _describe)


def module_of(title: str) -> Module | None:
    if not (found := _MODULE.fullmatch(title)):
        return None
    return Module(found[1] or "", found[2], int(found[3]) if found[3] else None)


def thunk_of(title: str) -> tuple[str, str] | None:
    """The rest of its op's name, and its instruction."""
    found = _THUNK.fullmatch(title)
    return (found[1] or "", found[2]) if found else None


def compilation_of(title: str) -> tuple[str, bool] | None:
    """The program, and whether this is the second of a compilation's two parts."""
    found = _COMPILATION.match(title)
    return (found[2], bool(found[1])) if found else None


def is_autotuning(title: str) -> bool:
    """Whether the kernels launched inside it are the compiler's trials."""
    module = module_of(title)
    return title.startswith(("XlaCompile", "XlaAutotuner")) or bool(
        module and module.program_id is None
    )


def is_xla_range(title: str) -> bool:
    return bool(_XLA.match(title))


def _without_serial_numbers(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    for start, end, pid, thread, domain, text, payload in rows:
        if " = " in text and (found := _OPERATOR.match(text)):
            number = max(int(found[2] or NONE), NONE)
            shapes = (found[3] or "").replace(" ", "")
            is_numbered = number != NONE
            yield start, end, NONE, number, pid, thread, BY_PYTORCH, found[1], shapes, is_numbered
        else:
            if text.startswith(("aten::", "autograd::engine")):  # older releases add nothing
                domain = BY_PYTORCH
            yield start, end, NONE, NONE, pid, thread, domain, text, "", False, payload


def _describe(
    pid: int,
    thread: int,
    domain: str,
    text: str,
    shapes: str,
    is_numbered: bool,
    payload: tuple[int, ...] = (),
) -> Kind | None:
    if layer := _LAYER.match(text):
        text = layer[1]
    is_told = module_of(text) or thunk_of(text) or is_autotuning(text)
    if not text or (is_xla_range(text) and not is_told):  # a pass of the compiler
        return None
    if domain in ("NCCL", "RCCL") or re.match("nccl[A-Z]", text):
        # NCCL's other ranges would hide the one that names the collective.
        if not _COLLECTIVE.match(text):
            return None
        domain = "NCCL"
    return Kind(
        pid, RANGE, text, thread, domain=domain, payload=payload, shapes=shapes,
        is_numbered=is_numbered,
    )  # fmt: skip
