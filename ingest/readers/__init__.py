"""The file formats that opledger reads. A new one is a module and a line in FORMATS."""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opledger.ingest.stage import Stage

Progress = Callable[[float], None]

HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    """Under opledger.ingest.readers, with a function `read(file, stage, progress)`."""
    signature: re.Pattern[bytes]
    """Matches the start of such a file."""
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

    @property
    def name(self) -> str:
        return Path(self.shown_as).name

    @property
    def host(self) -> str:
        suffix = next((s for s in self.format.suffixes if self.name.endswith(s)), "")
        return self.name.removesuffix(suffix) or self.name

    def read(self, stage: "Stage", progress: Progress) -> None:
        self.format.load().read(self, stage, progress)


FORMATS = (
    Format(
        "xplane",
        "xplane.reader",
        # A plane: its length, perhaps an id, and a name. The length may be mangled as UTF-8.
        re.compile(
            rb"\n[\x80-\xff]{0,14}[\0-\x7f](\x08[\x80-\xff]{0,27}[\0-\x7f])?"
            rb"\x12[\1-\x7f](/\w|Task E)"
        ),
        (".xplane.pb", ".xspace.pb"),
    ),
)
