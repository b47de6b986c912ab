"""Cholesky factors of stacks of matrices."""

from collections.abc import Callable
from functools import partial, wraps

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular


def each_matrix(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Apply a function of one square matrix to a stack of them, one at a time on a CPU.

    jaxlib 0.10 spreads a batched LAPACK call over its thread pool and waits in that same pool, so
    as many concurrent calls as there are cores never return.
    """

    @jax.jit
    @wraps(function)
    def stacked(matrices: Array) -> Array:
        if matrices.ndim == 2:
            return function(matrices)
        stack = matrices.reshape(-1, *matrices.shape[-2:])
        loop, batch = partial(jax.lax.map, function), jax.vmap(function)
        return jax.lax.platform_dependent(stack, cpu=loop, default=batch).reshape(matrices.shape)

    return stacked


@each_matrix
def inverse_tril(matrix: Array) -> Array:
    """The Cholesky factor of the inverse of a positive-definite matrix.

    Reversing both axes turns Cholesky's factor into U, upper triangular with matrix = U Uᵀ.
    The answer is U⁻ᵀ.
    """
    upper = jnp.flip(jnp.linalg.cholesky(jnp.flip(matrix)))
    return solve_triangular(upper.T, jnp.eye(len(matrix)), lower=True)


@each_matrix
def inverse_from_tril(tril: Array) -> Array:
    """(L Lᵀ)⁻¹."""
    inverse = solve_triangular(tril, jnp.eye(len(tril)), lower=True)
    return inverse.T @ inverse


def log_det(tril: Array) -> Array:
    """log det(L Lᵀ)."""
    return 2 * jnp.log(jnp.diagonal(tril, axis1=-2, axis2=-1)).sum(-1)
