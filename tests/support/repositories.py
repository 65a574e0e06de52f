"""Real git repositories, made for a test."""

import os
import subprocess

_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}
ENVIRONMENT = _IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull}


class Repository:
    def __init__(self, folder, branch="main"):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / ".git").exists():
            self.git("init", "--initial-branch", branch)

    def git(self, *words):
        return subprocess.run(
            ["git", *map(str, words)],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT,
            capture_output=True,
            text=True,
            check=True,
        ).stdout.strip()

    def commit(self, subject="Change something", files=None):
        """Returns its hash. A file of None is deleted."""
        for name, text in (files or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).unlink() if text is None else (self.folder / name).write_text(text)
            self.git("add", name)
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")

    def clone(self, folder, *flags):
        self.git("clone", *flags, f"file://{self.folder}", folder)
        return Repository(folder)
