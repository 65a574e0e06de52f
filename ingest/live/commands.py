"""Tells whether two runs came from the same command, so that `bisect` can use one again."""

import hashlib
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...sql.engine import git
from .environment import describe_software

PROPERTY = "_command"


def describe(words: Sequence[str], *, python_tracer: bool) -> dict[str, object]:
    """The property that identifies a script and its arguments, as run from the working
    directory."""
    if not words or not Path(words[0]).is_file():
        return {}
    tracked = git.ask("--literal-pathspecs", "ls-files", "--full-name", "--", words[0])
    with suppress(OSError):
        script = tracked or Path(words[0]).read_bytes()
        return {PROPERTY: digest(script, words[1:], python_tracer=python_tracer)}
    return {}


def digest(script: str | bytes, arguments: Sequence[str], *, python_tracer: bool) -> str:
    """`script` is its path in the repository or, if no commit says what it holds, its content.

    Only the digest is stored, as arguments may hold secrets.
    """
    folder = git.ask("rev-parse", "--show-prefix")
    machine = socket.gethostname(), os.cpu_count(), *map(describe_software, ("jax", "torch"))
    facts = script, list(arguments), folder, python_tracer, machine
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
