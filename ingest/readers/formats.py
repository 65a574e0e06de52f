"""The file formats that opledger reads. A new one is a module and an entry in FORMATS."""

import json
import re
from collections.abc import Iterator

from .. import limits
from . import text
from .files import Format, Role
from .foreign import FOREIGN, Foreign
from .unpacking import plain_name

HEAD_BYTES = 1 << 16
_LONGEST_KEY = 100

FORMATS = (
    Format(
        "xplane",
        Role.CAPTURE,
        "xplane.reader",
        # A plane: its length, perhaps an id, and a name. The length may be mangled as UTF-8.
        rb"\n[\x80-\xff]{0,14}[\0-\x7f](\x08[\x80-\xff]{0,27}[\0-\x7f])?\x12[\1-\x7f](/\w|Task E)",
        (".xplane.pb", ".xspace.pb"),
    ),
    Format(
        "riegeli",
        Role.CAPTURE,
        "xplane.riegeli",
        rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
        (".xplane.riegeli",),
    ),
    Format(
        "export", Role.EXPORT, "exported", rb"PK\x03\x04.{26}opledger-run\.json", (".opledger",)
    ),
    Format("nsight", Role.GPU_TRACE, "gpu.nsight", holds="StringIds"),
    Format(
        "nsys_rep",
        Role.GPU_TRACE,
        "gpu.nsys_rep",
        rb"NVIDIA Tegra Profiler Report",
        (".nsys-rep", ".qdrep"),
    ),
    Format("nsys_jax", Role.GPU_TRACE, "gpu.nsys_jax", holds="nvtx_gpu_proj_trace"),
    Format("rocpd", Role.GPU_TRACE, "gpu.rocpd", holds="rocpd_kernel_dispatch"),
    Format("rocprof_json", Role.GPU_TRACE, "gpu.rocprof_json", r'\s*\{\s*"rocprofiler-sdk-tool"'),
    Format("notes", Role.NOTES, "notes", r'\s*\{\s*"opledger_notes_on"'),
    Format(
        "chrome",
        Role.TRACE,
        "chrome.reader",
        r'\s*(\{.*"traceEvents"\s*:|\[\s*\{.*"ph"\s*:)',
        (".trace.json", "perfetto_trace.json"),
    ),
    Format(
        "coreml",
        Role.REPORT,
        "reports.coreml",
        r'(?i)[^{]{0,500}\{.*"(deviceResults|deviceResultVersion|modelMetadata)"\s*:',
        (".mlperf/report.json",),
    ),
    Format(
        "blade",
        Role.REPORT,
        "reports.blade",
        r'(?i)[^{]{0,500}\{.*"(software_context|hardware_context|compatibility_list)"\s*:',
    ),
    Format(
        "tvm",
        Role.REPORT,
        "reports.tvm",
        r'(?i)[^{]{0,500}\{(.*"device_metrics"\s*:|\s*"calls"\s*:\s*\[)'
        r"|(.{0,2000}?[\r\n])?(?=([^\r\n]{0,2000}[,;\t|])?[ \"]*Name(\"?[ ]*[,;\t|\r\n]|  ))"
        r"[^\r\n]{0,2000}(Duration[ _]?\((u|\xb5)s\)|Argument[ _]Shapes)",
    ),
    Format(
        "xprof_csv",
        Role.REPORT,
        "reports.xprof_csv",
        r"(?i)(.{0,2000}?[\r\n])?(?=[^\r\n]{0,2000}occurrences)"
        r"([^\r\n]{0,2000}[,;\t|])?[ \"]*host( ?/ ?|[ _]or[ _])device[ \"]*[,;\t|\r\n]",
    ),
)


def recognise(head: bytes) -> Format | None:
    """The format of a file that starts so."""
    if found := _first_fitting(head):
        return found
    typed = _as_plain_text(head)
    is_foreign = any(_fits(each.signature, start) for each in FOREIGN for start in (head, typed))
    return None if is_foreign else _first_fitting(typed)


def recognise_container(names: set[str]) -> Format | None:
    """The format of a database or archive with these names in it."""
    return next((each for each in FORMATS if each.holds in names), None)


def recognise_foreign(head: bytes, path: str, names: set[str]) -> Foreign | None:
    starts = head, _as_plain_text(head)
    for each in FOREIGN:
        is_named_so = re.search(each.name, plain_name(path))
        if is_named_so or each.holds in names or any(_fits(each.signature, s) for s in starts):
            return each
    return None


def is_open_json(head: bytes) -> bool:
    """Whether it starts a JSON object and does not end it, so that a key that identifies it may
    follow."""
    start = _as_plain_text(head).lstrip()
    if not re.match(r'\{\s*"', start):
        return False
    try:
        json.JSONDecoder(strict=False).raw_decode(start)
    except (ValueError, RecursionError):
        return True
    return False


def recognise_json(chunks: Iterator[bytes]) -> Format | None:
    """The format of a JSON object, by keys that may come after much else."""
    before, seen = "", 0
    for piece in text.pieces(chunks):
        seen += len(piece)
        if (found := _first_fitting("{" + before + piece)) or seen > limits.MAX_JSON_VALUE:
            return found
        before = piece[-_LONGEST_KEY:]
    return None


def claimed_by(path: str) -> Format | None:
    """The format that a file's name says it has."""
    plain = plain_name(path)
    return next((each for each in FORMATS if plain.endswith(each.suffixes)), None)


def _as_plain_text(head: bytes) -> str:
    """The text without the colour codes and no-break spaces that copying from a terminal or page
    adds."""
    start = text.decode(head)
    return re.sub(r"\x1b\[[\d;]*m", "", start).replace("\xa0", " ")


def _first_fitting(start: bytes | str) -> Format | None:
    return next((each for each in FORMATS if _fits(each.signature, start)), None)


def _fits(signature: bytes | str, start: bytes | str) -> bool:
    return type(signature) is type(start) and bool(re.match(signature, start, re.DOTALL))  # type: ignore[arg-type]
