"""Copies of the caller's arguments, for functions that may donate or overwrite them."""

from collections.abc import Callable, Collection
from typing import Any

import jax
import numpy as np

from ....sql.engine.errors import OpledgerError


class ArgumentCopies:
    def __init__(self, args: tuple[Any, ...], device: Any = None) -> None:
        paths, self._tree = jax.tree_util.tree_flatten_with_path(args)
        for path, leaf in paths:
            if _is_deleted(leaf):
                raise OpledgerError(
                    f"The array args{jax.tree_util.keystr(path)} was deleted or donated earlier."
                )
        self._originals = [leaf for _, leaf in paths]
        self._device = device
        self._copies: list[Any] = []

    def fresh(self) -> Any:
        """Arguments that no function has touched."""
        self._copies.clear()
        self._copies += map(self._copy_of, self._originals)
        return self.reused()

    def reused(self) -> Any:
        """The last arguments again, with those that were donated replaced."""
        for index in self.donated():
            self._copies[index] = self._copy_of(self._originals[index])
        return jax.tree.unflatten(self._tree, self._copies)

    def donated(self) -> list[int]:
        """The leaves of the last arguments that are gone."""
        return [index for index, leaf in enumerate(self._copies) if _is_deleted(leaf)]

    def _copy_of(self, leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray):
            return leaf.copy(order="K")
        if not isinstance(leaf, jax.Array):
            return leaf
        copy = leaf.copy()
        return (jax.device_put(copy, self._device) if self._device else copy).block_until_ready()


def without_donation(function: Callable[..., Any], donated: Collection[int]) -> Callable[..., Any]:
    """`function`, given copies of the leaves that it donates."""

    def with_copies(*args: Any) -> Any:
        leaves, tree = jax.tree.flatten(args)
        copies = [leaf.copy() if n in donated else leaf for n, leaf in enumerate(leaves)]
        return function(*jax.tree.unflatten(tree, copies))

    return with_copies


def _is_deleted(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and leaf.is_deleted()
