"""From draws of the sites to what users ask of them: likelihoods, memberships and summaries."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse
from scipy.special import softmax

from ..model.model import Rows
from .data import Data, spans
from .lapack import unbatched
from .method import Draws, Inference, flatten
from .sweeps import CHUNK, KEPT, NEGLIGIBLE
from .target import Target, Values, bare
from .updates import expected_log_joint, natural_parameters

STORED = 2**26
"""The most numbers that one fit's draws may hold: half a GiB."""

AVERAGED = 200
"""Draws that memberships are averaged over, where the size allows."""

BLOCK = 2**22
"""The most entries of a (draws, rows, K) array that are held at once."""


def affordable(target: Target, wanted: int) -> int:
    """How many of the wanted draws fit in `STORED`, with their means and covariances."""
    sites = sum(math.prod(site.shape) for site in target.sites.values())
    each = sites + target.truncation * target.dimensions * (target.dimensions + 1)
    return min(wanted, max(STORED // each, 16))


def log_joints(target: Target, values: Draws, data: Data) -> Iterator[np.ndarray]:
    """log p(row i, z_i = k | draw) as (draws, n, K) blocks that cover the rows in order.

    ``values`` has one axis of draws. A conjugate model takes the faster route through its features.
    """
    values = {site: values[site] for site in target.sites}
    count, exact = len(next(iter(values.values()))), target.conjugate
    size = int(np.clip(BLOCK // (count * target.truncation), 64, CHUNK))
    prepared = _natural(target, values, data.dtype) if exact else jax.device_put(values)
    for part, length in spans(len(data), size):
        rows = data.take(part, size)
        block = (_linear if exact else _declared)(target, prepared, rows)
        yield np.asarray(block)[:, :length]


def log_likelihoods(target: Target, values: Draws, data: Data) -> Iterator[np.ndarray]:
    """log Σ_k p(row i, z_i = k | draw) as (draws, n) blocks that cover the rows in order."""
    return (np.asarray(_sum_out(block), float) for block in log_joints(target, values, data))


@jax.jit
def _sum_out(log_joint: Array) -> Array:
    return jax.nn.logsumexp(log_joint, -1)


@jax.jit
def log_masses(target: Target, values: Values) -> Array:
    """Each draw's log of the weight that lies within the truncation."""
    return jax.lax.map(lambda draw: jax.nn.logsumexp(target.mixture(draw)[0]), values)


@partial(jax.jit, static_argnums=2)
def _natural(target: Target, values: Values, dtype: type) -> tuple[Array, ...]:
    """Each draw's log weights, and the coefficients of each likelihood's features."""
    model, factors = target.model, target.model.factors(target.truncation)

    def one(draw: Values) -> tuple[Array, ...]:
        points = {site: factors[site].at(value) for site, value in draw.items()}
        log_weights, *tables = natural_parameters(model, points, dtype)
        # A probability that underflowed to 0 must not turn the features that are 0 into NaN.
        return log_weights, *(t.clip(-1e30) for t in tables)

    return jax.lax.map(one, values)


@jax.jit
def _linear(target: Target, natural: tuple[Array, ...], rows: Rows) -> Array:
    """All draws in one product, as if their components were those of one mixture."""
    log_weights, *tables = natural
    stacked = (table.reshape(log_weights.size, -1) for table in tables)
    total = expected_log_joint(target.model, (log_weights.ravel(), *stacked), rows)
    return total.reshape(-1, *log_weights.shape).swapaxes(0, 1)


@jax.jit
def _declared(target: Target, values: Values, rows: Rows) -> Array:
    rows = tuple(array.astype(float) for array in rows)
    return jax.lax.map(lambda draw: target.log_joint(draw, rows), values)


@jax.jit
def summaries(target: Target, values: Values) -> Values:
    """Each draw's normalised ``weights``, and its components' ``means`` and ``covariances``.

    A location and a scale matrix stand in for moments, which heavy tails may not have.
    """

    def one(draw: Values) -> Values:
        log_weights, components = target.mixture(draw)
        family, shape = bare(components), (target.truncation, target.dimensions)
        means = jnp.broadcast_to(family.loc if hasattr(family, "loc") else family.mean, shape)
        if hasattr(family, "scale_tril"):
            covariances = family.scale_tril @ family.scale_tril.mT
        else:
            variances = family.scale**2 if hasattr(family, "df") else family.variance
            covariances = jnp.eye(shape[1]) * jnp.broadcast_to(variances, shape)[:, None]
        covariances = jnp.broadcast_to(covariances, (*shape, shape[1]))
        return {"weights": jax.nn.softmax(log_weights), "means": means, "covariances": covariances}

    return jax.lax.map(unbatched(one), values)


def from_draws(
    target: Target, data: Data, sites: Draws, stats: Draws, allowed: Any = True, **trace: Any
) -> Inference:
    """The result of label-aligned draws: memberships are their mean conditional probabilities.

    Only the components marked as ``allowed`` get members.
    """
    shape = next(iter(sites.values())).shape[:2]
    found = jax.device_get(summaries(target, flatten(sites)))
    samples = {name: array.reshape(*shape, *array.shape[1:]) for name, array in found.items()}
    work = len(data) * target.truncation * data.rows[0].shape[1] ** 2
    averaged = flatten(sites, int(np.clip(2e11 // work, 20, AVERAGED)))
    blocks = (np.where(allowed, block, -np.inf) for block in log_joints(target, averaged, data))
    parts = [_largest(softmax(block, 2).mean(0, dtype=float)) for block in blocks]
    responsibilities = sparse.vstack(parts, format="csr")
    return Inference(responsibilities, samples=samples | sites, sample_stats=stats, **trace)


def _largest(shares: np.ndarray) -> sparse.csr_array:
    floor = np.sort(shares, 1)[:, -KEPT:][:, :1]
    kept = np.where((shares >= floor) & (shares > NEGLIGIBLE), shares, 0)
    return sparse.csr_array(kept / kept.sum(1, keepdims=True))
