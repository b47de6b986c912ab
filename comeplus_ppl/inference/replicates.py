"""Draws for checking a fit: from q, from the prior, and of new data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers

from ..model.blocks import Block
from ..model.conjugacy import is_built_in
from ..model.model import Model
from ..threads import one_blas_thread
from .draws import affordable, log_likelihoods, log_masses, summaries
from .guide import Guide, draw_guide
from .lapack import unbatched
from .method import Draws, flatten
from .posterior import Posterior
from .precision import in_float64
from .sweeps import CHUNK
from .target import Target, Values, draw_prior
from .updates import prior

SPARE = 4
"""Empty components that are kept after the last occupied one."""


def without_padding(posterior: Posterior) -> Posterior:
    """A variational posterior without most of its trailing empty components, which cost memory."""
    found, model = posterior.inference, posterior.mixture
    if not found.q or model.size:
        return posterior
    size = np.flatnonzero(found.responsibilities.sum(0) > 0.01).max() + 1 + SPARE
    q = {
        site: factor if site in model.shared else jax.tree.map(lambda leaf: leaf[:size], factor)
        for site, factor in found.q.items()
    }
    shorter = replace(found, q=q, responsibilities=found.responsibilities[:, :size])
    return replace(posterior, inference=shorter)


def batches(posterior: Posterior, count: int, seed: int) -> Iterator[Draws]:
    """About ``count`` draws of the sites and summaries, in batches that fit in memory.

    Stored draws are thinned, and come as one batch, a chain after another.
    """
    if samples := posterior.inference.samples:
        stride = -(-samples["weights"][..., 0].size // count)
        yield flatten({name: values[:, ::stride] for name, values in samples.items()})
        return
    size = affordable(posterior.target, count)
    for batch, start in enumerate(range(0, count, size)):
        yield flatten(posterior.draws(min(size, count - start), seed + 3 * batch))


@in_float64
@one_blas_thread()
def likelihoods_and_ratios(
    posterior: Posterior, rows: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The (draws, rows) log likelihoods, with z summed out and the weights normalised.

    A variational fit also gives each draw's log p(data, sites) − log q(sites).
    """
    posterior = without_padding(posterior)
    target, data, found = posterior.target, posterior.data, posterior.inference
    tables, ratios = [], []
    for values, ratio in _with_prior_ratios(posterior, count, seed):
        totals, kept, start = np.zeros(len(next(iter(values.values())))), [], 0
        for block in log_likelihoods(target, values, data):
            here = rows[(start <= rows) & (rows < start + block.shape[1])] - start
            totals, start = totals + block.sum(1), start + block.shape[1]
            kept.append(block[:, here])
        sites = {site: values[site] for site in target.sites}
        tables.append(np.hstack(kept) - np.asarray(log_masses(target, sites))[:, None])
        ratios.append(totals + ratio)
    return np.vstack(tables), np.concatenate(ratios) if len(found.elbo) else None


def _with_prior_ratios(posterior: Posterior, count: int, seed: int) -> Iterator[tuple[Draws, Any]]:
    found, target = posterior.inference, posterior.target
    if found.samples:
        zeros = np.zeros(found.samples["weights"].shape[:2])
        ratios = found.sample_stats.get("log_prior_ratio", zeros)
        values = flatten(found.samples | {"ratio": ratios}, count)
        yield values, values.pop("ratio")
        return
    size = affordable(target, count)
    for keys in jax.random.split(jax.random.key(seed), (-(-count // size), size)):
        yield jax.device_get(draw_guide(target, Guide(found.q, {}), keys))


def prior_draws(posterior: Posterior, count: int, seed: int) -> Draws:
    """One chain of draws of every site and summary from the prior."""
    model, target = posterior.mixture, posterior.target
    if posterior.inference.q and all(map(_starts_at_its_prior, model.blocks)):  # compiles nothing
        at_prior = replace(posterior.inference, q=prior(model, posterior.truncation))
        return replace(posterior, inference=at_prior).draws(count, seed)
    values = draw_prior(target, jax.random.split(jax.random.key(seed), count))
    return jax.tree.map(lambda array: np.asarray(array)[None], summaries(target, values) | values)


def _starts_at_its_prior(block: Block) -> bool:
    """Whether its sites are independent in the prior, and its first factors are those priors."""
    return is_built_in(block) and type(block).restrict is Block.restrict


def new_vectors(target: Target, values: Draws, count: int, key: Array) -> np.ndarray:
    """``count`` new vectors for each of a leading axis of draws: (draws, count, D)."""
    values = {site: values[site] for site in target.sites}
    size = min(count, CHUNK)
    keys = jax.random.split(key, (len(next(iter(values.values()))), -(-count // size)))
    found = np.asarray(_new_vectors(target, values, keys, size))
    return found.reshape(len(found), -1, target.dimensions)[:, :count]


@partial(jax.jit, static_argnums=3)
def _new_vectors(target: Target, values: Values, keys: Array, size: int) -> Array:
    def chunk(draw: Values, key: Array) -> Array:
        first, second = jax.random.split(key)
        log_weights, components = target.mixture(draw)
        z = jax.random.categorical(first, log_weights, shape=(size,))
        if not isinstance(target.model, Model):
            return components.sample(second, (size,))[jnp.arange(size), z]
        with handlers.block(), handlers.substitute(data=draw):
            return target.model.components.sample(target.truncation)(z).sample(second)

    def one(inputs: tuple[Values, Array]) -> Array:
        return jax.lax.map(unbatched(partial(chunk, inputs[0])), inputs[1])

    return jax.lax.map(one, (values, keys))
