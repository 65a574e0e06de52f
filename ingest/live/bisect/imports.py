"""Makes a process import a worktree's code, however the user's checkout was installed."""

import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from ....sql.engine import git


def redirect(root: Path, worktree: Path) -> None:
    finder = _Redirect(root, worktree)
    sys.path[:] = [*finder.with_worktree_folders(sys.path), str(worktree), str(worktree / "src")]
    # The script's subprocesses do not inherit the finder, so they get PYTHONPATH.
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    own = [each for each in sys.path[:-2] if Path(each).is_relative_to(worktree)]
    paths = [*finder.with_worktree_folders(list(inherited)), *own, *finder.package_folders()]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))
    sys.meta_path.insert(0, finder)


class _Redirect(importlib.abc.MetaPathFinder):
    def __init__(self, root: Path, worktree: Path) -> None:
        self._root, self._worktree = root, worktree
        listed = git.ask("ls-files", "-z", "--recurse-submodules", folder=root) or ""
        self._tracked = {root / each for each in listed.split("\0")}
        inits = set(worktree.rglob("__init__.py"))
        self._packages = {
            each.parent.name: each
            for each in sorted(inits, key=lambda each: -len(each.parts))
            if each.parent.with_name("__init__.py") not in inits and each.parent != worktree
        }

    def with_worktree_folders(self, folders: Sequence[str]) -> list[str]:
        """The folders, with the worktree's counterpart before each one that is in the checkout."""
        pairs = ((self._in_worktree(Path(each)), each) for each in folders)
        return [
            str(each) for counterpart, folder in pairs for each in (counterpart, folder) if each
        ]

    def package_folders(self) -> list[str]:
        """The worktree's folders that hold its versions of installed packages."""
        return [
            str(init.parents[1])
            for name, init in self._packages.items()
            if (spec := self._find(name, None)) and self._replacement(name, spec) == init
        ]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (spec := self._find(fullname, path)):
            return None
        if file := self._replacement(fullname, spec):
            return importlib.util.spec_from_file_location(fullname, file)
        if spec.origin and Path(spec.origin).resolve() in self._tracked:
            raise ModuleNotFoundError(f"This commit has no module {fullname!r}", name=fullname)
        return spec

    def _find(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 if self in sys.meta_path else 0 :]
        return next(filter(None, (each.find_spec(name, path) for each in later)), None)

    def _replacement(self, name: str, spec: ModuleSpec) -> Path | None:
        if not spec.has_location or not spec.origin:
            return None
        file, own = Path(spec.origin), self._packages.get(name)
        if counterpart := self._in_worktree(file):
            return counterpart
        return own if own and own != file and _is_copy(file.parent, own.parent) else None

    def _in_worktree(self, path: Path) -> Path | None:
        if not path.is_absolute() or not (real := path.resolve()).is_relative_to(self._root):
            return None
        counterpart = self._worktree / real.relative_to(self._root)
        return counterpart if counterpart.exists() else None


def _is_copy(installed: Path, package: Path) -> bool:
    """Whether `installed` is a copy of `package`, as `pip install .` makes. An unrelated package of
    the same name has other modules."""
    names = {each.name for each in package.glob("*.py")} - {"__init__.py"}
    shared = [name for name in names if (installed / name).exists()]
    if names:
        return 2 * len(shared) > len(names)
    return [each.name for each in installed.glob("*.py")] == ["__init__.py"]
