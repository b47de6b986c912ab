"""A guard around the many small LAPACK calls that NumPyro's multivariate distributions make."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax.extend.core import Literal

SHARED_WORK = 2**16
"""Multiplications below which jaxlib keeps a call on one thread."""


def unbatched(function: Callable[..., Any]) -> Callable[..., Any]:
    """``function``, with its large Cholesky factorisations and solves done a matrix at a time.

    jaxlib 0.10, the last release for Python 3.11, spreads a large batched call over its CPU thread
    pool and waits in that same pool, so as many concurrent calls as there are cores never return.
    """
    if jax.__version_info__ >= (0, 11) or jax.default_backend() != "cpu":
        return function

    def rewritten(*args: Any) -> Any:
        program, shapes = jax.make_jaxpr(lambda: function(*args), return_shape=True)()
        return jax.tree.unflatten(jax.tree.structure(shapes), _evaluate(program))

    return rewritten


def _evaluate(program: Any, *inputs: Any) -> list[Any]:
    jaxpr = program.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*program.consts, *inputs], strict=True))

    def read(variables: list[Any]) -> list[Any]:
        return [v.val if isinstance(v, Literal) else known[v] for v in variables]

    for step in jaxpr.eqns:
        operands, primitive = read(step.invars), step.primitive
        if _is_shared(step):
            call = partial(primitive.bind, **step.params)
            stacks = [array.reshape(-1, *array.shape[-2:]) for array in operands]
            found = jax.lax.map(lambda each, f=call: f(*each), stacks).reshape(operands[-1].shape)
        elif primitive.name == "jit":
            found = _evaluate(step.params["jaxpr"], *operands)
        else:
            found = primitive.bind(*operands, **primitive.get_bind_params(step.params))
        results = found if primitive.multiple_results else [found]
        known.update(zip(step.outvars, results, strict=True))
    return read(jaxpr.outvars)


def _is_shared(step: Any) -> bool:
    if step.primitive.name not in ("cholesky", "triangular_solve"):
        return False
    matrices, result = step.invars[0].aval, step.outvars[0].aval
    return matrices.ndim > 2 and result.size * matrices.shape[-1] >= SHARED_WORK
