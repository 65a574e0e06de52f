"""The changes that `optimize` tries, and how they combine into one callable."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..jaxprs import refuse_dropped_options

Function = Callable[..., Any]
Transform = Callable[[Function], Function]

JIT, DONATION = "jit", "buffer donation"
_PRECISIONS = {"tensorfloat32": "tensorfloat32", "bfloat16": "BF16_BF16_F32"}
_COMPILER_OPTIONS: dict[str, dict[str, object]] = {
    "cpu": {"xla_cpu_enable_fast_math": True, "xla_cpu_prefer_vector_width": 512},
    "gpu": {"xla_gpu_enable_latency_hiding_scheduler": True, "xla_gpu_enable_triton_gemm": False},
    "tpu": {"xla_tpu_scoped_vmem_limit_kib": 65536},
}


class NotApplicable(Exception):
    """The change has nothing to act on. The message says why."""


@dataclass(frozen=True)
class Recipe:
    function: Function
    jit: bool = False
    static: bool = False
    """Whether jit holds constant the leaves that are neither arrays nor floats."""
    compiler_options: Mapping[str, object] = field(default_factory=dict)
    donated: tuple[int, ...] = ()

    def build(self, example: tuple[Any, ...]) -> Function:
        if not self.jit:
            return self.function
        jit = partial(jax.jit, compiler_options=dict(self.compiler_options) or None)
        if not self.static:
            plain = jit(self.function, donate_argnums=self.donated)
            refuse_dropped_options(plain.trace(*example).jaxpr)
            return plain

        def joined(constants: Any, *traced: list[Any]) -> Any:
            return self.function(*map(_join, constants, traced))

        compiled = jit(joined, static_argnums=0, donate_argnums=[n + 1 for n in self.donated])
        refuse_dropped_options(compiled.trace(*_constants_first(example)).jaxpr)

        def optimized(*args: Any) -> Any:
            return compiled(*_constants_first(args))

        return optimized


@dataclass(frozen=True)
class Change:
    name: str
    apply: Callable[[Recipe], Recipe]
    needs_jit: bool = True

    def recipes(self, recipe: Recipe, args: tuple[Any, ...]) -> Iterator[Recipe]:
        """The recipes to try until one runs."""
        changed = self.apply(recipe)
        if self.needs_jit or recipe.jit:
            yield replace(changed, jit=True)
            if not changed.static and not all(map(_is_traced, jax.tree.leaves(args))):
                yield replace(changed, jit=True, static=True)
        if not self.needs_jit:
            yield replace(changed, jit=False)


def list_changes(
    own: Mapping[str, Transform], platform: str, args: tuple[Any, ...], outputs: list[Any]
) -> list[Change]:
    """The changes to try, in order. The user's come early, as one that replaces the function would
    discard an earlier change's wrapper."""
    return [
        Change(JIT, lambda recipe: recipe),
        *(Change(name, partial(_wrap, each), needs_jit=False) for name, each in own.items()),
        Change("bfloat16", partial(_narrow, args)),
        *(
            Change(f"matmul precision {name}", partial(_wrap, partial(_with_precision, value)))
            for name, value in _PRECISIONS.items()
        ),
        *(
            Change(f"{option}={value}", partial(_set_option, option, value))
            for option, value in _COMPILER_OPTIONS.get(platform, {}).items()
        ),
        Change(DONATION, partial(_donate, args, outputs)),
    ]


def _wrap(transform: Transform, recipe: Recipe) -> Recipe:
    function = transform(recipe.function)
    if not callable(function):
        raise TypeError(f"a change must return a function, not {type(function).__name__}")
    return replace(recipe, function=function)


def _set_option(option: str, value: object, recipe: Recipe) -> Recipe:
    return replace(recipe, compiler_options={**recipe.compiler_options, option: value})


def _with_precision(precision: str, function: Function) -> Function:
    def with_precision(*args: Any) -> Any:
        with jax.default_matmul_precision(precision):
            return function(*args)

    return with_precision


def _narrow(example: tuple[Any, ...], recipe: Recipe) -> Recipe:
    if not any(map(_is_wide, jax.tree.leaves(example))):
        raise NotApplicable("No argument is a float32 or float64 array.")

    def in_bfloat16(*args: Any) -> Any:
        wanted = jax.eval_shape(lambda: recipe.function(*args))
        narrow = jax.tree.map(lambda x: x.astype(jnp.bfloat16) if _is_wide(x) else x, args)
        return jax.tree.map(_restore_dtype, recipe.function(*narrow), wanted)

    return replace(recipe, function=in_bfloat16)


def _restore_dtype(leaf: Any, wanted: Any) -> Any:
    return jnp.asarray(leaf, wanted.dtype) if jnp.issubdtype(wanted.dtype, jnp.inexact) else leaf


def _is_wide(leaf: Any) -> bool:
    # Scalars such as a learning rate would lose digits and save nothing.
    is_array = isinstance(leaf, jax.Array | np.ndarray)
    return is_array and leaf.ndim > 0 and str(leaf.dtype) in ("float32", "float64")


def _donate(args: tuple[Any, ...], outputs: list[Any], recipe: Recipe) -> Recipe:
    """Donates each argument whose memory the outputs can mostly take over."""
    free = Counter((x.shape, str(x.dtype)) for x in outputs if isinstance(x, np.ndarray))
    uses = Counter(map(id, jax.tree.leaves(args)))
    donated = []
    for position, arg in enumerate(args):
        arrays = [leaf for leaf in jax.tree.leaves(arg) if isinstance(leaf, jax.Array)]
        if any(uses[id(array)] > 1 for array in arrays):
            continue  # XLA refuses a buffer that is passed twice
        matched = Counter((x.shape, str(x.dtype)) for x in arrays) & free
        reused = sum(count * int(np.prod(shape)) for (shape, _), count in matched.items())
        if 2 * reused > sum(array.size for array in arrays):
            donated.append(position)
            free -= matched
    if not donated:
        raise NotApplicable("No output can take over an argument's memory.")
    return replace(recipe, donated=tuple(donated))


def _is_traced(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic | float | complex)


def _constants_first(args: tuple[Any, ...]) -> tuple[Any, ...]:
    parts = [_split(arg) for arg in args]
    return tuple(part[0] for part in parts), *(part[1] for part in parts)


def _split(arg: Any) -> tuple[Any, list[Any]]:
    leaves, tree = jax.tree.flatten(arg)
    # With its type, as 1 and True are equal but may trace differently.
    fixed = tuple(None if _is_traced(leaf) else (type(leaf), leaf) for leaf in leaves)
    return (tree, fixed), [leaf for leaf in leaves if _is_traced(leaf)]


def _join(constants: Any, traced: list[Any]) -> Any:
    tree, fixed = constants
    remaining = iter(traced)
    return tree.unflatten([next(remaining) if each is None else each[1] for each in fixed])
