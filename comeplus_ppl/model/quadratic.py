"""Quadratic forms and second moments, with symmetric matrices packed as upper triangles.

Rows y have shape (n, M). The M (M + 1) / 2 products y_a y_b make either job one matrix product.
For `WIDE` rows, writing those products out costs more than using them, so both avoid it.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

WIDE = 40

BAND = 32
"""A triangular matrix is multiplied about this many columns at a time, to skip most zeros."""


def products(y: Array) -> Array:
    """y_a y_b for a ≤ b, of shape (n, M (M + 1) / 2)."""
    row, column = np.triu_indices(y.shape[1])
    return (y.T[row] * y.T[column]).T


def pack(squares: Array) -> Array:
    """The upper triangles of (K, M, M) matrices."""
    row, column = np.triu_indices(squares.shape[-1])
    return squares[:, row, column]


def unpack(packed: Array, size: int) -> Array:
    """The symmetric (K, M, M) matrices with the given upper triangles."""
    return packed[:, _positions(size)]


def wide_forms(coefficients: Array, y: Array) -> Array:
    """``products(y) @ coefficients.T``, as yᵀ U_k y with U_k upper triangular."""
    size = y.shape[1]
    positions, upper = _positions(size), np.triu(np.ones((size, size), y.dtype))
    total = jnp.zeros((len(y), len(coefficients)), y.dtype)
    for band in np.array_split(np.arange(size), size // BAND):
        start, stop = band[0], band[-1] + 1
        matrices = coefficients[:, positions[:stop, band]] * upper[:stop, band]
        mapped = jnp.einsum(
            "na,akb->nkb", y[:, :stop], matrices.swapaxes(0, 1), precision="highest"
        )
        total += jnp.einsum("nkb,nb->nk", mapped, y[:, start:stop], precision="highest")
    return total


def wide_moments(weights: Array, y: Array) -> Array:
    """``weights.T @ products(y)``, as yᵀ diag(w_k) y."""
    weighted = (weights.T[:, None] * y.T).reshape(-1, len(y))
    squares = jnp.matmul(weighted, y, precision="highest")
    return pack(squares.reshape(-1, y.shape[1], y.shape[1]))


def _positions(size: int) -> np.ndarray:
    row, column = np.triu_indices(size)
    positions = np.empty((size, size), np.int32)
    positions[row, column] = positions[column, row] = np.arange(len(row))
    return positions
