"""A small repository for the demo, in which one commit widens a layer."""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from ... import data
from ...sql.engine import git, scratch
from ...sql.engine.errors import OpledgerError
from ..ledger import Ledger

SCRIPT = "train.py"
SUBJECTS = ("Add the model", "Tidy the script", "Widen the second MLP", "Add a comment")

_TRAIN = """\
# {subject}
import jax
import models

step, (params, *batch) = models.transformer({widths})
for number in range(4):
    with jax.profiler.StepTraceAnnotation("train", step_num=number):
        params = step(params, *batch)
"""
_SETTINGS = ("user.name=opledger", "user.email=demo@example.com", "commit.gpgSign=false")


@contextmanager
def inside_repository() -> Iterator[Ledger]:
    """Gives a warehouse that goes away with it."""
    with scratch.folder() as folder, chdir(folder):
        shutil.copyfile(Path(data.__file__).with_name("models.py"), "models.py")
        _git("init", "--template=")
        for place, subject in enumerate(SUBJECTS):
            widths = (256, 2048) if place >= 2 else (256, 256)
            Path(SCRIPT).write_text(_TRAIN.format(subject=subject, widths=widths), "utf-8")
            _git("add", "--force", "models.py", SCRIPT)
            _git("commit", "--no-verify", "--message", subject)
        yield Ledger(folder / "runs.duckdb")


def _git(*words: str) -> None:
    if git.ask(*(word for each in _SETTINGS for word in ("-c", each)), *words) is None:
        raise OpledgerError("This part needs git.")
