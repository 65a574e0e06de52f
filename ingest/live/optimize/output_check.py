"""Tells whether a changed function still gives the original's outputs."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_NUMBERS = (bool, int, float, complex)


@dataclass(frozen=True)
class Outputs:
    """A result copied to the host, where no later call can donate or overwrite it."""

    tree: Any
    leaves: dict[str, Any]

    @classmethod
    def of(cls, result: Any) -> "Outputs":
        paths, tree = jax.tree_util.tree_flatten_with_path(result)
        names = (f"output{jax.tree_util.keystr(path)}" for path, _ in paths)
        return cls(tree, dict(zip(names, (_on_host(leaf) for _, leaf in paths), strict=True)))

    def difference(self, other: "Outputs", rtol: float, atol: float) -> str | None:
        """The first way in which `other` departs from these, in words."""
        if other.tree != self.tree:
            return "the outputs have another structure"
        for (name, expected), got in zip(self.leaves.items(), other.leaves.values(), strict=True):
            if found := _difference(expected, got, rtol, atol):
                return f"{name} {found}"
        return None


class WeakChecks:
    """Outputs that are within the tolerance of zero or of an argument, as after a small update. A
    change that skipped computing one would pass the check. `lookalikes` has what each is close
    to."""

    def __init__(self, expected: Outputs, args: Any, rtol: float, atol: float) -> None:
        given = [leaf for leaf in map(_on_host, jax.tree.leaves(args)) if _is_real(leaf)]
        self.lookalikes: dict[str, Any] = {}
        for name, leaf in expected.leaves.items():
            if _is_real(leaf):
                for other in (np.zeros_like(leaf), *given):
                    if other.shape == leaf.shape and _is_close(other, leaf, rtol, atol):
                        if not np.array_equal(other, leaf, equal_nan=True):
                            self.lookalikes[name] = other
                        break

    def drop_rounding_errors(self, compiled: Outputs) -> None:
        """Forgets outputs that equal their lookalike under plain jit. They differed only by
        rounding."""
        self.lookalikes = {
            name: other
            for name, other in self.lookalikes.items()
            if not np.array_equal(compiled.leaves[name], other)
        }

    def are_skipped_by(self, outputs: Outputs) -> bool:
        return bool(self.lookalikes) and all(
            np.array_equal(outputs.leaves[name], other) for name, other in self.lookalikes.items()
        )


def _is_real(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and jnp.issubdtype(leaf.dtype, jnp.floating)


def _is_close(got: Any, expected: Any, rtol: float, atol: float) -> bool:
    # The first few values rule out most pairs, and a model's parameters make many pairs.
    got, expected = got.reshape(-1), expected.reshape(-1)
    return all(
        np.allclose(got[part].astype(float), expected[part].astype(float), rtol, atol)
        for part in (slice(16), slice(None))
    )


def _on_host(leaf: Any) -> Any:
    if isinstance(leaf, jax.Array) and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
        leaf = jax.random.key_data(leaf)
    return np.array(leaf) if isinstance(leaf, jax.Array | np.ndarray | np.generic) else leaf


def _difference(expected: Any, got: Any, rtol: float, atol: float) -> str | None:
    if isinstance(expected, _NUMBERS) or isinstance(got, _NUMBERS):
        # jit returns a Python number as an array, of JAX's width.
        expected, got = np.asarray(expected), np.asarray(got)
        if expected.dtype.kind == got.dtype.kind:
            wider = np.promote_types(expected.dtype, got.dtype)
            expected, got = expected.astype(wider), got.astype(wider)
    if not (isinstance(expected, np.ndarray) and isinstance(got, np.ndarray)):
        return None if type(got) is type(expected) and got == expected else "differs"
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"is {got.dtype}{list(got.shape)}, not {expected.dtype}{list(expected.shape)}"
    if not jnp.issubdtype(expected.dtype, jnp.inexact):
        wrong = np.count_nonzero(got != expected)
        return f"differs in {wrong:,} of {got.size:,} values" if wrong else None
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    expected, got = expected.astype(wide), got.astype(wide)
    far = ~np.isclose(got, expected, rtol=rtol, atol=atol, equal_nan=True)
    if not far.any():
        return None
    worst = np.abs(got[far] - expected[far]).max()
    return f"is off by up to {worst:.3g} (rtol={rtol:g}, atol={atol:g})"
