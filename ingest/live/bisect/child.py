"""The process that records a script in a worktree. Its one argument is a `Task` as JSON."""

import json
import logging
import sys
from pathlib import Path

from ....sql.store.runs import Description
from .. import commands
from ..trace.recording import record_script
from ..trace.window import Settings
from . import imports
from .recorder import Task


def main(task: Task) -> int:
    logging.getLogger("opledger").addHandler(logging.StreamHandler())
    sys.path.append(task.script_folder)  # for helpers beside it that git does not track
    imports.redirect(Path(task.root), Path(task.worktree))
    return record_script(
        task.script,
        task.arguments,
        Path(task.warehouse),
        Description(task.name, task.model),
        Settings(
            framework=task.framework, python_tracer=task.python_tracer, uses_script_capture=True
        ),
        given_facts={commands.PROPERTY: task.digest, "git_dirty": "false"},
    )


if __name__ == "__main__":
    sys.exit(main(Task(*json.loads(sys.argv[1]))))
