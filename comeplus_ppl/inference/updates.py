"""The global step of CAVI and the ELBO, both from sufficient statistics alone."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..mixture.blocks import Block, Components, Weights
from ..mixture.factors import Factors
from ..mixture.model import Model
from .precision import in_float64

ROUNDS = 4
"""Passes over the factors that take q from the prior to its optimum for fixed statistics."""

PAIRS = 128


class Statistics(NamedTuple):
    """All that q and the ELBO need of the responsibilities ξ. Each field adds over rows."""

    counts: Any
    """N_k = Σ_i ξ_ik, of shape (K,)."""
    sums: tuple[Any, ...]
    """Σ_i ξ_ik features(row i), of shape (K, F), for each of ``model.likelihoods``."""
    entropy: Any
    """−Σ_ik ξ_ik log ξ_ik."""

    @property
    def by_block(self) -> tuple[Any, ...]:
        """The statistics of each of ``model.blocks``."""
        return (self.counts, *self.sums)

    def regroup(self, target: np.ndarray, truncation: int) -> "Statistics":
        """Add component k into component ``target[k]``: merges, reorders or pads."""

        def add(array: Any) -> np.ndarray:
            total = np.zeros((truncation, *array.shape[1:]))
            np.add.at(total, target, np.asarray(array))
            return total

        return Statistics(add(self.counts), tuple(map(add, self.sums)), self.entropy)


def update_block(block: Block, q: Factors, statistics: Array, hold: tuple = ()) -> Factors:
    """Update each of the block's factors in turn, except those in ``hold``."""
    for site in block.factors(len(statistics)):
        if site not in hold:
            q = q | {site: block.restrict(site, block.update(site, q, statistics))}
    return q


def elbo(model: Model, q: Factors, statistics: Statistics) -> Array:
    """Equation (6) without its factor −β/K: E_q[log p(data, z, sites) − log q(z, sites)]."""
    bound = statistics.entropy + _weights_bound(model.weights, q, statistics.counts)
    for block, sums in zip(model.likelihoods, statistics.sums, strict=True):
        divergences = block.kl(q, len(sums))
        bound += _component_bounds(block, q, sums).sum()
        bound -= sum(divergences[site].sum() for site in block.shared)
    return bound


@in_float64
def global_step(
    model: Model, statistics: Statistics, q: Factors | None = None
) -> tuple[Factors, Array]:
    """One pass of updates (7) to (11) from q, and the ELBO after it.

    Without q, the passes start from the prior and repeat until q is the optimum.
    """
    if q is None:
        return _global_step(model, statistics, prior(model, len(statistics.counts)), ROUNDS)
    return _global_step(model, statistics, q, 1)


def ascend(model: Model, statistics: Statistics) -> Iterator[tuple[Factors, Array]]:
    """Passes of `global_step` from the prior, for fixed statistics, until the ELBO stops rising."""
    q, previous = prior(model, len(statistics.counts)), -np.inf
    while True:
        q, bound = global_step(model, statistics, q)
        yield q, bound
        if float(bound) - previous <= 1e-6 * np.sum(statistics.counts):
            return
        previous = float(bound)


@in_float64
@partial(jax.jit, static_argnums=1)
def prior(model: Model, truncation: int) -> Factors:
    """q at the prior."""
    return jax.tree.map(lambda leaf: leaf.astype(float), model.factors(truncation))


@jax.jit
def _global_step(
    model: Model, statistics: Statistics, q: Factors, rounds: int
) -> tuple[Factors, Array]:
    def one_pass(_: int, q: Factors) -> Factors:
        for block, sums in zip(model.blocks, statistics.by_block, strict=True):
            q = update_block(block, q, sums)
        return q

    q = jax.lax.fori_loop(0, rounds, one_pass, q)
    return q, elbo(model, q, statistics)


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
        bounds += _component_bounds(block, q, sums)
        cross += sums @ block.coefficients(q, size).T
    return bounds, cross


@in_float64
@jax.jit
def cancellation(model: Model, q: Factors, statistics: Statistics) -> Array:
    """The size of the terms that add up to one point's log likelihood, in the worst component.

    It is about the squared distance from the centre of the data, in the component's own widths.
    """
    terms = statistics.sums[0] * model.components.coefficients(q, len(statistics.counts))
    return (jnp.linalg.norm(terms, axis=1) / jnp.maximum(statistics.counts, 1)).max()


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
        return _weights_bound(model.weights, update_block(model.weights, q, merged), merged)

    gains = jax.vmap(weights_after)(kept, dropped) - _weights_bound(model.weights, q, counts)
    for block, sums in zip(model.likelihoods, statistics.sums, strict=True):
        before = _component_bounds(block, q, sums)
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
    return _component_bounds(block, q, sums)


def _weights_bound(weights: Weights, q: Factors, counts: Array) -> Array:
    divergence = sum(kl.sum() for kl in weights.kl(q, len(counts)).values())
    return (counts * weights.expected_log_weights(q)).sum() - divergence


def _component_bounds(block: Components, q: Factors, sums: Array) -> Array:
    """Each component's expected log likelihood, less the divergence of its own factors: (K,)."""
    bounds = (sums * block.coefficients(q, len(sums))).sum(1)
    for site, kl in block.kl(q, len(sums)).items():
        if site not in block.shared:
            bounds -= kl.reshape(len(sums), -1).sum(1)
    return bounds
