"""Where a live capture is written, and how it gets from there into the warehouse."""

import math
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ....sql.engine.errors import CaptureError, OpledgerError
from ....sql.engine.url_secrets import without_secrets
from ....sql.store.runs import Description, Run
from ...find import discovery, sources
from ...find.captures import Capture
from ...find.joining import Joining
from ...load import loading
from ...readers import notes as notes_file
from ...readers.notes import Notes, add_notes
from .rendezvous import Rendezvous, join_rendezvous
from .tracers import Job, log


class CaptureStore:
    def __init__(
        self,
        warehouse: Path,
        description: Description,
        subject: str,
        log_dir: str | os.PathLike[str] | None,
    ) -> None:
        self._warehouse, self._description = warehouse, description
        self._stamp = datetime.now().strftime("%Y_%m_%d_%H_%M_%S")
        self._default_name = f"{description.model or subject}-{self._stamp}"
        self._log_dir = None if log_dir is None else Path(log_dir).absolute()
        self._rendezvous: Rendezvous | None = None
        try:
            if self._log_dir:
                self._log_dir.mkdir(parents=True, exist_ok=True)
            made = tempfile.mkdtemp(prefix=f"opledger-{self._stamp}-", dir=self._log_dir)
        except OSError as error:
            raise OpledgerError(
                f"A capture cannot be written to {error.filename}: {error.strerror}."
            ) from error
        self.folder = Path(made).absolute()
        """Where the capture is, or was."""

    def join_other_ranks(self, job: Job | None, call_site: str) -> None:
        """Call this before tracing, once the framework is set up."""
        if job:
            self._rendezvous = join_rendezvous(
                job, call_site, self._stamp, self._warehouse, self._log_dir
            )

    def discard(self) -> None:
        if self._rendezvous:
            self._rendezvous.leave()
        shutil.rmtree(self.folder, ignore_errors=True)

    def store(self, take_notes: Callable[[], Notes]) -> Run | None:
        """Stores the capture or, failing that, says how to store it later."""
        own, notes = self.folder, []
        try:
            notes = [take_notes()]
            if self._rendezvous:
                self.folder, notes = self._rendezvous.submit(own, notes[0])
            named = replace(capture_in(self.folder), name=self._default_name)
            run = loading.load_capture(
                self._warehouse, named, self._description, lambda stage: add_notes(stage, notes)
            )
        except Exception as error:
            self.keep(f"The profile was not stored: {str(error).rstrip('.')}", notes)
            return None
        except KeyboardInterrupt:
            self.keep("Storing was interrupted", notes)
            raise
        if self._rendezvous:
            self.folder = self._rendezvous.leave() or self.folder
        if self._log_dir is None:
            shutil.rmtree(own, ignore_errors=True)
        return run

    def keep(self, what: str, notes: list[Notes]) -> None:
        """Says what went wrong, and how to store the capture later."""
        with suppress(OSError, OpledgerError):  # what went wrong may be the disk, or the capture
            notes_file.write(capture_in(self.folder).files, notes)
        if self._rendezvous:
            self._rendezvous.leave(keep=True)
        words = ["opledger", "ingest", str(self.folder), "--db", str(self._warehouse)]
        for flag in ("name", "model", "device_kind", "program"):
            if (value := getattr(self._description, flag)) is not None:
                words += [f"--{flag.replace('_', '-')}", value]
        for key, value in self._description.labels.items():
            words += ["--label", f"{key}={value}"]
        log.warning(
            "%s. The capture is kept; store it with: %s",
            what,
            shlex.join(map(without_secrets, words)),
        )


def capture_in(folder: Path) -> Capture:
    """The one capture in a folder. Its files are joined as one job, however far apart their times
    are."""
    files = sources.wanted_among(sources.walk(folder))
    found = discovery.find_captures(files, Joining(math.inf, any_folder=True))
    if not found:
        raise CaptureError(f"{folder} holds no capture.")
    first, *others = found
    if isinstance(first, CaptureError):
        raise first
    if any(isinstance(other, Capture) for other in others):
        raise CaptureError(f"{folder} holds several captures, where one was expected.")
    return first
