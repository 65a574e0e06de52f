"""Records one script at any commit, each time in a new worktree and a new process."""

import json
import os
import re
import secrets
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....sql.engine import git, scratch
from ....sql.engine.errors import OpledgerError
from .. import commands
from . import worktrees

_LINES_SHOWN = 12


class Task(NamedTuple):
    root: str
    worktree: str
    script: str
    script_folder: str
    arguments: Sequence[str]
    warehouse: str
    name: str
    model: str | None
    framework: str | None
    python_tracer: bool
    digest: str


class ScriptError(OpledgerError):
    """The script failed at a commit. The message ends with its last lines."""


@dataclass(frozen=True)
class Recorder:
    """`inside` is the script's path in the repository. `content` is what it holds now, if that is
    to be run in place of each commit's own."""

    root: Path
    script: Path
    inside: Path | None
    content: bytes | None
    arguments: Sequence[str]
    warehouse: Path
    framework: str | None
    timeout_s: float | None

    def digest(self, *, python_tracer: bool) -> str:
        script = self.inside.as_posix() if self.inside and self.content is None else self.content
        return commands.digest(script or b"", self.arguments, python_tracer=python_tracer)

    def record(self, commit: str, model: str | None, *, python_tracer: bool) -> str:
        """Returns the name of the stored run."""
        name = f"bisect-{commit[:7]}-{secrets.token_hex(3)}"
        with scratch.folder() as folder, worktrees.checked_out(self.root, commit, folder) as tree:
            script = tree / self.inside if self.inside else self.script
            if self.inside and self.content is not None:
                script.parent.mkdir(parents=True, exist_ok=True)
                script.unlink(missing_ok=True)  # which may be a link to elsewhere
                script.write_bytes(self.content)
            elif not script.exists():
                raise ScriptError(f"it has no {self.inside}")
            start = tree / Path.cwd().resolve().relative_to(self.root)
            start.mkdir(parents=True, exist_ok=True)
            task = Task(
                root=str(self.root),
                worktree=str(tree),
                script=os.path.relpath(script, start) if self.inside else str(script),
                script_folder=str(self.script.parent),
                arguments=self.arguments,
                warehouse=str(self.warehouse),
                name=name,
                model=model,
                framework=self.framework,
                python_tracer=python_tracer,
                digest=self.digest(python_tracer=python_tracer),
            )
            self._run(task, start, folder)
        return name

    def shorten(self, text: str) -> str:
        """Paths in a worktree or in the checkout, as paths in the repository."""
        folders = f"/.*?/{worktrees.NAME}|{re.escape(str(self.root))}"
        return re.sub(rf"(?:^|(?<= at ))(?:{folders})/", "", text)

    def _run(self, task: Task, start: Path, folder: Path) -> None:
        variables = {
            "OPLEDGER_DB": str(folder / "own.duckdb"),  # for a script that stores a run itself
            "PYTHONDONTWRITEBYTECODE": "1",
            "PWD": str(start),
        }
        with (folder / "output").open("w+", encoding="utf-8", errors="replace") as output:
            try:
                status = subprocess.run(
                    [sys.executable, "-P", "-m", f"{__package__}.child", json.dumps(task)],
                    cwd=start,
                    env=worktrees.environment() | variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    timeout=self.timeout_s,
                ).returncode
            except subprocess.TimeoutExpired:
                raise ScriptError(f"the script took over {self.timeout_s:g} s") from None
            if status:
                output.seek(0)
                lines = "".join(output.readlines()[-_LINES_SHOWN:]).replace(f"{task.worktree}/", "")
                raise ScriptError(
                    f"the recording ended with exit status {status}\n{lines.rstrip()}"
                )


def recorder_for(
    script: str,
    arguments: Sequence[str],
    ends: Sequence[str],
    warehouse: Path,
    framework: str | None,
    timeout_s: float | None,
) -> Recorder:
    """Each commit runs its own version of the script, if the commits at both ends have one."""
    if not (top := git.ask("rev-parse", "--show-toplevel")):
        raise OpledgerError("Run this in a checkout of the repository.")
    root, file = Path(top).resolve(), Path(script).resolve()
    inside = file.relative_to(root) if file.is_relative_to(root) else None
    is_in_both = inside and all(
        git.ask("cat-file", "-e", f"{end}:{inside.as_posix()}") is not None for end in ends
    )
    try:
        content = None if is_in_both else file.read_bytes()
    except OSError as error:
        raise OpledgerError(f"{script} cannot be read: {error.strerror}.") from error
    with scratch.folder():  # which clears away the folders of processes that were killed
        worktrees.forget_abandoned(root)
    return Recorder(root, file, inside, content, arguments, warehouse, framework, timeout_s)
