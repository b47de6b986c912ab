"""What merging components would gain, from their statistics alone."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..model.blocks import Components
from ..model.factors import Factors
from ..model.model import Model
from .precision import in_float64
from .updates import Statistics, component_bounds, update_block, weights_bound

PAIRS = 128
"""Pairs that one compiled call scores."""


@in_float64
@jax.jit
def affinities(model: Model, q: Factors, statistics: Statistics) -> tuple[Array, Array]:
    """How well each component explains its own points, and the points of the others.

    Returns each one's likelihood terms of the ELBO (K,), and the expected log likelihood of the
    points of component j under component k (K, K).
    """
    size = len(statistics.counts)
    bounds, cross = jnp.zeros(size), jnp.zeros((size, size))
    for block, sums in zip(model.likelihoods, statistics.sums, strict=True):
        bounds += component_bounds(block, q, sums)
        cross += sums @ block.coefficients(q, size).T
    return bounds, cross


@in_float64
def merge_gains(model: Model, q: Factors, statistics: Statistics, pairs: np.ndarray) -> np.ndarray:
    """The ELBO's change when each of the (P, 2) pairs of components is merged, alone.

    The pair's later component is added to its earlier one, and the sticks after it move up. q
    should be the optimum for the statistics; shared factors of the likelihoods stay as they are.
    The entropy of ξ is held fixed, which is exact for hard assignments and optimistic otherwise.
    """
    padded = np.pad(np.sort(pairs, 1).astype(int), ((0, -len(pairs) % PAIRS), (0, 0)))
    gains = [_merge_gains(model, q, statistics, batch) for batch in padded.reshape(-1, PAIRS, 2)]
    return np.concatenate([np.zeros(0), *gains])[: len(pairs)]


@jax.jit
def _merge_gains(model: Model, q: Factors, statistics: Statistics, pairs: Array) -> Array:
    counts, (kept, dropped) = statistics.counts, pairs.T
    position = jnp.arange(len(counts))

    def weights_after(kept: Array, dropped: Array) -> Array:
        merged = counts.at[kept].add(counts[dropped])
        merged = merged.at[position + (position >= dropped)].get(mode="fill", fill_value=0)
        return weights_bound(model.weights, update_block(model.weights, q, merged), merged)

    gains = jax.vmap(weights_after)(kept, dropped) - weights_bound(model.weights, q, counts)
    for block, sums in zip(model.likelihoods, statistics.sums, strict=True):
        before = component_bounds(block, q, sums)
        after = _merged_bounds(block, q, sums[kept] + sums[dropped], kept, len(counts))
        gains += after - before[kept] - before[dropped]
    return gains


def _merged_bounds(
    block: Components, q: Factors, sums: Array, kept: Array, truncation: int
) -> Array:
    """The bound of each merged component, after updates that start from the kept one's factors."""
    own = [site for site in block.factors(truncation) if site not in block.shared]
    if not own:
        return (sums * block.coefficients(q, truncation)[kept]).sum(1)
    q = q | {site: jax.tree.map(lambda leaf: leaf[kept], q[site]) for site in own}
    q = jax.lax.fori_loop(0, 2, lambda _, q: update_block(block, q, sums, block.shared), q)
    return component_bounds(block, q, sums)
