"""The updates of CAVI and the ELBO, for any model made of conjugate blocks.

One sweep is ξ = softmax(`expected_log_joint`), then `collect`, then `update_all`. ``sweeps`` runs
the first two over large data.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from ..model.blocks import Block, Components, Weights
from ..model.factors import Factors
from ..model.model import Model, Rows
from .precision import in_float64

ROUNDS = 4
"""Passes over the factors that take q from the prior to its optimum for fixed statistics."""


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


@partial(jax.jit, static_argnums=2)
def natural_parameters(model: Model, q: Factors, dtype: Any = float) -> tuple[Array, ...]:
    """The expected log weights, then each likelihood's coefficients."""
    log_weights = model.weights.expected_log_weights(q)
    coefficients = (block.coefficients(q, len(log_weights)) for block in model.likelihoods)
    return tuple(array.astype(dtype) for array in (log_weights, *coefficients))


def expected_log_joint(model: Model, parameters: tuple[Array, ...], rows: Rows) -> Array:
    """E_q[log p(row i, z_i = k)], of shape (n, K). Its softmax is ξ_i, equation (12).

    ``parameters`` are from `natural_parameters`. Observations that ``rows`` lacks count as missing.
    """
    total, *coefficients = parameters
    for block, table, observed in zip(model.likelihoods, coefficients, rows, strict=False):
        total += block.expected_log_likelihood(table, observed)
    return total


def collect(model: Model, responsibilities: Array, rows: Rows) -> Statistics:
    """The statistics of rows under dense (n, K) responsibilities."""
    pairs = zip(model.likelihoods, rows, strict=True)
    sums = tuple(block.statistics(responsibilities, observed) for block, observed in pairs)
    entropy = jax.scipy.special.entr(responsibilities).sum()
    return Statistics(responsibilities.sum(0), sums, entropy)


def update_all(model: Model, q: Factors, statistics: Statistics) -> Factors:
    """Equations (7) to (11): each block's updates in turn."""
    for block, sums in zip(model.blocks, statistics.by_block, strict=True):
        q = update_block(block, q, sums)
    return q


def update_block(block: Block, q: Factors, statistics: Array, hold: tuple = ()) -> Factors:
    """Update each of the block's factors in turn, except those in ``hold``."""
    for site in block.factors(len(statistics)):
        if site not in hold:
            q = q | {site: block.restrict(site, block.update(site, q, statistics))}
    return q


def elbo(model: Model, q: Factors, statistics: Statistics) -> Array:
    """Equation (6) without its factor −β/K: E_q[log p(data, z, sites) − log q(z, sites)]."""
    bound = statistics.entropy + weights_bound(model.weights, q, statistics.counts)
    for block, sums in zip(model.likelihoods, statistics.sums, strict=True):
        divergences = block.kl(q, len(sums))
        bound += component_bounds(block, q, sums).sum()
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
    q = jax.lax.fori_loop(0, rounds, lambda _, q: update_all(model, q, statistics), q)
    return q, elbo(model, q, statistics)


def weights_bound(weights: Weights, q: Factors, counts: Array) -> Array:
    """Σ_k N_k E log w_k, less the divergence of the weights' factors."""
    divergence = sum(kl.sum() for kl in weights.kl(q, len(counts)).values())
    return (counts * weights.expected_log_weights(q)).sum() - divergence


def component_bounds(block: Components, q: Factors, sums: Array) -> Array:
    """Each component's expected log likelihood, less the divergence of its own factors: (K,)."""
    bounds = (sums * block.coefficients(q, len(sums))).sum(1)
    for site, kl in block.kl(q, len(sums)).items():
        if site not in block.shared:
            bounds -= kl.reshape(len(sums), -1).sum(1)
    return bounds
