"""Traces a function, and says what its equations are and what a trace would call them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...sql.engine.errors import OpledgerError
from .jax_version import jax_is_before

_CALLBACKS = {"pure_callback", "io_callback", "debug_callback", "debug_print", "buffer_callback"}
_JITS = {"jit", "pjit"}
_PLAIN_CALLS = {"closed_call", "call", "custom_jvp_call", "custom_vjp_call", "custom_vmap_call"}


@dataclass(frozen=True)
class Program:
    name: str
    jaxpr: Any
    inputs: list[Any]
    output_tree: Any

    @property
    def root(self) -> str:
        """The start of every op's name. A jitted function's own equation supplies it."""
        root, equations = f"jit({self.name})", self.jaxpr.eqns
        is_jitted = len(equations) == 1 and (called(equations[0]) or [""])[0] == root
        return "" if is_jitted else root


def trace(function: Callable[..., Any], arguments: Sequence[Any]) -> Program:
    """Leaves that are not arrays stay what they are, as in a direct call."""
    import jax

    if not callable(function):
        raise OpledgerError(f"Expected a function, but got a {type(function).__name__}.")
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    leaves, tree = jax.tree.flatten(tuple(arguments))
    arrays = {
        place: leaf
        for place, leaf in enumerate(leaves)
        if hasattr(leaf, "shape") and hasattr(leaf, "dtype") and not isinstance(leaf, type)
    }

    def flat(*values: Any) -> Any:
        traced = dict(zip(arrays, values, strict=True))
        return function(*jax.tree.unflatten(tree, [traced.get(n, x) for n, x in enumerate(leaves)]))

    flat.__name__ = flat.__qualname__ = name
    try:
        jaxpr, shapes = jax.make_jaxpr(flat, return_shape=True)(*arrays.values())
    except Exception as error:
        raise OpledgerError(f"JAX cannot trace {name}: {first_line(error)}") from error
    return Program(name, jaxpr, list(arrays.values()), jax.tree.structure(shapes))


def first_line(error: Exception) -> str:
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])


def opened(jaxpr: Any) -> tuple[Any, list[Any]]:
    """A jaxpr and its constants, whether or not it is closed."""
    return getattr(jaxpr, "jaxpr", jaxpr), list(getattr(jaxpr, "consts", ()))


def called(equation: Any) -> tuple[str, Any] | None:
    """For an equation that only calls a jaxpr: the scope that it adds, and the jaxpr."""
    primitive, params = equation.primitive.name, equation.params
    if primitive in _JITS:
        return f"jit({params['name']})", params["jaxpr"]
    if primitive in ("remat", "remat2", "checkpoint"):
        again = "rematted_computation" if params.get("differentiated") else ""
        return join("checkpoint", again), params["jaxpr"]
    if primitive in _PLAIN_CALLS:
        bodies = [params[key] for key in ("call_jaxpr", "jaxpr", "call") if key in params]
        return ("", bodies[0]) if bodies else None
    return None


def refuse_dropped_options(jaxpr: Any) -> None:
    """Fails if a jit around this program takes away the compiler options of one inside it.

    JAX 0.10 raises such an error while tracing. JAX 0.12 compiles without the options instead.
    """
    for equation in opened(jaxpr)[0].eqns:
        if equation.params.get("compiler_options_kvs"):
            name = equation.params["name"]
            raise ValueError(f"{name} has compiler_options, which only a top-level jit applies")
        # Options nested deeper in a jit are dropped anyway, so our outer jit changes nothing for
        # them.
        if (call := called(equation)) and equation.primitive.name not in _JITS:
            refuse_dropped_options(call[1])


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def scope_of(equation: Any, outer: str) -> str:
    return join(outer, str(equation.source_info.name_stack))


def source_of(equation: Any) -> str | None:
    from jax.extend import source_info_util

    found = re.match(r"(.+?:\d+)(:\d+)? \(", source_info_util.summarize(equation.source_info))
    return found[1] if found else None


def is_literal(atom: Any) -> bool:
    return hasattr(atom, "val")


def is_reference(atom: Any) -> bool:
    return hasattr(atom.aval, "inner_aval")


def is_reference_value(value: Any) -> bool:
    import jax

    return not jax_is_before(0, 7, 2) and isinstance(value, jax.Ref)


def is_callback(equation: Any) -> bool:
    return equation.primitive.name in _CALLBACKS


def nested(equation: Any) -> Iterator[Any]:
    """The equation and every one inside it."""
    yield equation
    for param in equation.params.values():
        for value in param if isinstance(param, tuple) else (param,):
            for inner in getattr(value, "eqns", ()):
                yield from nested(inner)


def bind(equation: Any, *operands: Any) -> list[Any]:
    primitive = equation.primitive
    params = primitive.get_bind_params(equation.params)
    functions, params = params if jax_is_before(0, 9, 2) else ((), params)
    with equation.ctx.manager:
        result = primitive.bind(*functions, *operands, **params)
    return list(result) if primitive.multiple_results else [result]


def alone(equation: Any) -> Any:
    """The equation as a jitted function of its operands."""
    import jax

    return jax.jit(lambda *operands: bind(equation, *operands))


def signature(equation: Any) -> object:
    """Equal for equations that lower alike."""
    avals = tuple(atom.aval for atom in equation.invars)
    key = (equation.primitive, avals, tuple(equation.params.items()))
    try:
        hash(key)
    except TypeError:
        return id(equation)
    return key
