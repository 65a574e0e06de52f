"""The file formats that opledger reads. A new one is a module and a line in FORMATS."""

import codecs
import gzip
import importlib
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...sql.errors import CaptureError
from .. import limits

if TYPE_CHECKING:
    from ..stage import Stage

Progress = Callable[[float], None]

HEAD_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22


class Role(Enum):
    CAPTURE = auto()  # one host's timeline, whole
    TRACE = auto()  # one host's timeline, read only if there is no CAPTURE of it
    REPORT = auto()  # a run by itself
    EXPORT = auto()  # a run by itself, which brings its identity


@dataclass(frozen=True)
class Format:
    name: str
    role: Role
    module: str
    """Under opledger.ingest.readers, with a function `read(file, stage, progress)`."""
    signature: bytes
    """A pattern for the file's start, after gunzipping and with text recoded as UTF-8."""
    suffixes: tuple[str, ...] = ()
    """A file so named is reported if it cannot be read. Other unknown files are passed over."""

    def load(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.{self.module}")


@dataclass(frozen=True)
class CaptureFile:
    path: Path
    format: Format
    shown_as: str
    """Where the user has the file, which for a download or an archive's member is not `path`."""
    is_gzipped: bool = False

    @property
    def name(self) -> str:
        return Path(self.shown_as).name

    @property
    def host(self) -> str:
        return stem(self.name)

    def chunks(self, progress: Progress = lambda _: None) -> Iterator[bytes]:
        """The content, gunzipped if need be, in pieces."""
        size, unpacked = self.path.stat().st_size, 0
        with self.path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if self.is_gzipped else raw
            try:
                while chunk := stream.read1(_CHUNK_BYTES):
                    unpacked += len(chunk)
                    limits.check_expansion(unpacked, size)
                    progress(raw.tell() / size)
                    yield chunk
            except EOFError as error:
                raise CaptureError("is truncated: its gzip stream ends early") from error
            except (gzip.BadGzipFile, zlib.error) as error:
                raise CaptureError(f"is damaged: it cannot be gunzipped ({error})") from error

    def read(self, stage: "Stage", progress: Progress) -> None:
        self.format.load().read(self, stage, progress)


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
    Format(
        "chrome",
        Role.TRACE,
        "chrome.reader",
        rb'\s*(\{.*"traceEvents"\s*:|\[\s*\{.*"ph"\s*:)',
        (".trace.json", "perfetto_trace.json"),
    ),
    Format(
        "coreml",
        Role.REPORT,
        "reports.coreml",
        rb'(?i)[^{]{0,500}\{.*"(deviceResults|deviceResultVersion|modelMetadata)"\s*:',
        (".mlperf/report.json",),
    ),
    Format(
        "blade",
        Role.REPORT,
        "reports.blade",
        rb'(?i)[^{]{0,500}\{.*"(software_context|hardware_context|compatibility_list)"\s*:',
    ),
    Format(
        "tvm",
        Role.REPORT,
        "reports.tvm",
        rb'(?i)[^{]{0,500}\{(.*"device_metrics"\s*:|\s*"calls"\s*:\s*\[)'
        rb"|(.{0,2000}?[\r\n])?(?=([^\r\n]{0,2000}[,;\t|])?[ \"]*Name(\"?[ ]*[,;\t|\r\n]|  ))"
        rb"[^\r\n]{0,2000}(Duration[ _]?\((u|\xc2\xb5)s\)|Argument[ _]Shapes)",
    ),
    Format(
        "xprof_csv",
        Role.REPORT,
        "reports.xprof_csv",
        rb"(?i)(.{0,2000}?[\r\n])?(?=[^\r\n]{0,2000}occurrences)"
        rb"([^\r\n]{0,2000}[,;\t|])?[ \"]*host( ?/ ?|[ _]or[ _])device[ \"]*[,;\t|\r\n]",
    ),
)


def recognise(head: bytes) -> Format | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf-16", "ignore").encode()
    elif re.match(rb"([\t-~]\0){8}|(\0[\t-~]){8}", head):
        head = head.replace(b"\0", b"")  # UTF-16 without its mark
    head = head.removeprefix(codecs.BOM_UTF8)
    if b"\0" not in head and not head.startswith(b"\n"):  # text, copied from a terminal or page
        head = re.sub(rb"\x1b\[[\d;]*m", b"", head).replace(b"\xc2\xa0", b" ")
    return next((each for each in FORMATS if re.match(each.signature, head, re.DOTALL)), None)


def claimed_by(path: str) -> Format | None:
    """The format that a file's name says it has."""
    plain = path.removesuffix(".gz")
    return next((each for each in FORMATS if plain.endswith(each.suffixes)), None)


def stem(name: str) -> str:
    """`host0` for host0.xplane.pb, host0.trace.json.gz or host0.csv."""
    suffix = r"(\.(xplane|xspace|trace))?\.(pb|riegeli|json|csv|txt|opledger|mlperf|zip|tar|tgz)"
    return re.sub(rf"({suffix})?(\.(gz|bz2|xz))?$", "", name, count=1) or name
