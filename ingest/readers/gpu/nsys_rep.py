"""Reads a report of Nsight Systems, whose format only its own `nsys` knows."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ....sql.engine import scratch
from ....sql.engine.errors import CaptureError
from ... import limits
from ..files import CaptureFile, Progress
from . import nsight, reading
from .timeline import Timeline

_ARGUMENTS = ("export", "--type", "sqlite")


@contextmanager
def _open(file: CaptureFile, progress: Progress) -> Iterator[list[Timeline]]:
    if not (nsys := shutil.which("nsys")):
        raise CaptureError(
            "is a report of Nsight Systems, and there is no nsys on the PATH to convert it. Run "
            f"`nsys {' '.join(_ARGUMENTS)} FILE` where there is one, and ingest the .sqlite"
        )
    with scratch.folder() as folder:
        # A copy, as nsys goes by the suffix, and may write beside what it reads.
        with (folder / "report.nsys-rep").open("wb") as copy:
            copy.writelines(file.chunks())
        try:
            done = subprocess.run(
                [nsys, *_ARGUMENTS, "--output", "report.sqlite", "report.nsys-rep"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=limits.MAX_CONVERSION_S,
            )
        except subprocess.TimeoutExpired as error:
            raise CaptureError(f"took nsys over {limits.MAX_CONVERSION_S} s to convert") from error
        if done.returncode or not (folder / "report.sqlite").exists():
            said = " ".join(done.stdout.decode(errors="replace").split())[-300:].rstrip(".")
            raise CaptureError(
                f"could not be converted by nsys, which may be older than the report. It said: {said}"
            )
        with nsight.open_export(folder / "report.sqlite", progress) as timelines:
            yield timelines


read, outline = partial(reading.read, _open), partial(reading.outline, _open)
