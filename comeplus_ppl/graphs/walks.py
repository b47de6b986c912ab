"""Weighted random walks on a CSR graph."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array


class Transitions(NamedTuple):
    """A graph's CSR arrays, padded so that graphs of similar size share compiled code.

    Attributes:
        offsets: (nodes + 1,) where each node's edges begin.
        neighbours: (edges,) the far end of each edge.
        cumulative: (edges,) the probability of this edge or an earlier one of the same node,
            or None when all weights are equal.
    """

    offsets: np.ndarray
    neighbours: np.ndarray
    cumulative: np.ndarray | None


def capacity(size: int) -> int:
    """Round up to a power of two, and further while an array that long costs little."""
    power = max(size - 1, 1).bit_length()
    return 1 << (power if power > 16 else max(12, power + power % 2))


def transitions(adjacency: csr_array) -> Transitions:
    """Prepare a graph for ``random_walks``."""
    offsets, weights = adjacency.indptr, adjacency.data
    n_nodes = capacity(adjacency.shape[0])
    spare = (0, max(capacity(adjacency.nnz), 16 * n_nodes) - adjacency.nnz)
    cumulative = None
    if weights.min() < weights.max():
        degrees = np.diff(offsets)
        running = np.cumsum(weights / np.repeat(adjacency.sum(axis=1), degrees))
        before = np.concatenate([[0], running])[offsets[:-1]]
        cumulative = np.pad((running - np.repeat(before, degrees)).astype(np.float32), spare)
    return Transitions(
        np.pad(offsets, (0, n_nodes + 1 - len(offsets)), "edge").astype(np.int32),
        np.pad(adjacency.indices.astype(np.int32), spare),
        cumulative,
    )


@jax.jit
def random_walks(graph: Transitions, starts: jax.Array, uniforms: jax.Array) -> jax.Array:
    """Walk from each start, taking each edge in proportion to its weight.

    Args:
        graph: From ``transitions``.
        starts: (...) nodes that have at least one edge.
        uniforms: (steps, ...) draws from [0, 1), one for each step of each walk.

    Returns:
        (..., steps + 1) the nodes visited.
    """
    offsets, neighbours, cumulative = jax.tree.map(jnp.asarray, graph)

    def step(node: jax.Array, uniform: jax.Array) -> tuple[jax.Array, jax.Array]:
        first, last = offsets[node], offsets[node + 1] - 1
        if cumulative is None:
            edge = jnp.minimum(first + (uniform * (last + 1 - first)).astype(jnp.int32), last)
        else:
            edge = _bisect(cumulative, uniform, first, last)
        return neighbours[edge], node

    end, visited = jax.lax.scan(step, starts, uniforms)
    return jnp.moveaxis(jnp.concatenate([visited, end[None]]), 0, -1)


def _bisect(values: jax.Array, target: jax.Array, low: jax.Array, high: jax.Array) -> jax.Array:
    """Find the first position in [low, high] whose value exceeds the target, or else high."""

    def halve(bounds: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        low, high = bounds
        middle = low + (high - low) // 2
        above = (values[middle] > target) | (low == high)
        return jnp.where(above, low, middle + 1), jnp.where(above, middle, high)

    return jax.lax.while_loop(lambda b: jnp.any(b[0] < b[1]), halve, (low, high))[0]
