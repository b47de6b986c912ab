"""Passes over the data: the local step (12) and the statistics, a chunk of rows at a time."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import sparse
from scipy.special import entr

from ..model.factors import Factors
from ..model.model import Model, Rows
from ..model.quadratic import WIDE
from . import devices
from .data import SLAB, Data, Slab, as_responsibilities, pad, spans
from .precision import in_float64
from .updates import Statistics, collect, expected_log_joint, global_step, natural_parameters

CHUNK = 512
"""Rows whose features are held at once."""

TILE = 256
"""Rows of one component that are gathered at once."""

KEPT = 32
"""The most memberships that are stored for one point."""

NEGLIGIBLE = 1e-8

TIGHT = 2e3
"""The `_cancellation` beyond which float32 would blur a component, and float64 takes over."""


def sweep(model: Model, q: Factors, data: Data) -> tuple[Factors, Statistics, Array]:
    """One sweep of CAVI: the new q, the statistics that it was fitted to, and the ELBO."""
    statistics = local_step(model, q, data)
    updated, bound = global_step(model, statistics, q)
    return updated, statistics, bound


@in_float64
def local_step(model: Model, q: Factors, data: Data) -> Statistics:
    """The statistics of the optimal responsibilities for q."""
    parameters = natural_parameters(model, q, data.dtype)
    statistics = devices.total(_local_step, model, parameters, data.slabs())
    if data.dtype == np.float32 and not _cancellation(parameters[1], statistics) < TIGHT:
        return local_step(model, q, data.use_float64())
    return statistics


def _cancellation(coefficients: Array, statistics: Statistics) -> float:
    """The size of the terms that add up to one point's log likelihood, in the worst component.

    It is about the squared distance from the centre of the data, in the component's own widths.
    """
    terms = statistics.sums[0] * np.asarray(coefficients)
    return (np.sqrt(np.vecdot(terms, terms)) / np.maximum(statistics.counts, 1)).max()


def _local_step(model: Model, parameters: tuple, slab: Slab) -> Statistics:
    wide = slab.rows[0].shape[1] >= WIDE
    return (_by_component if wide else _by_chunk)(model, parameters, slab.rows, slab.length[0])


def _assign(log_joint: Array, length: Array) -> tuple[Array, Array]:
    """The (K, n) responsibilities, zero past ``length`` and below rounding, and their entropy."""
    logs = jax.nn.log_softmax(log_joint, 0)
    matters = (jnp.arange(logs.shape[1]) < length) & (
        logs > math.log(jnp.finfo(logs.dtype).eps / 4)
    )
    responsibilities = jnp.where(matters, jnp.exp(logs), 0)
    return responsibilities, -jnp.where(matters, responsibilities * logs, 0).sum()


def _by_chunk(model: Model, parameters: tuple, rows: Rows, length: Array) -> Statistics:
    """Two matrix products with each chunk's features, which stay in the cache between them."""
    log_weights, *tables = parameters
    is_light = rows[0].dtype == np.float32 and sum(table.shape[1] for table in tables) < 64
    size = 2 * CHUNK if is_light else CHUNK // 2
    product = partial(jnp.matmul, precision="highest")

    def add_chunk(index: Array, total: Statistics) -> Statistics:
        pairs = zip(model.likelihoods, _chunk(rows, index, size), strict=True)
        features = [block.known_features(observed).T for block, observed in pairs]
        log_joint = sum(map(product, tables, features), log_weights[:, None])
        responsibilities, entropy = _assign(log_joint, length - index * size)
        sums = tuple(product(each, responsibilities.T).T for each in features)
        return jax.tree.map(jnp.add, total, Statistics(responsibilities.sum(1), sums, entropy))

    zero = _zeros(model, rows, len(parameters[0]))
    return jax.lax.fori_loop(0, -(-length // size), add_chunk, zero)


def _by_component(model: Model, parameters: tuple, rows: Rows, length: Array) -> Statistics:
    """All the slab's responsibilities first, then each component's statistics from its members.

    In many dimensions a point has a share in few components, so this spares most of the work.
    """

    def store_chunk(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        log_joint = expected_log_joint(model, parameters, _chunk(rows, index)).T
        responsibilities, entropy = _assign(log_joint, length - index * CHUNK)
        stored = jax.lax.dynamic_update_slice_in_dim(state[0], responsibilities, index * CHUNK, 1)
        return stored, state[1] + entropy

    empty = jnp.zeros((len(parameters[0]), SLAB), rows[0].dtype), jnp.zeros(())
    columns, entropy = jax.lax.fori_loop(0, -(-length // CHUNK), store_chunk, empty)
    counts, sums, _ = jax.lax.map(partial(_collect_members, model, rows), columns)
    return Statistics(counts[:, 0], tuple(each[:, 0] for each in sums), entropy)


def _collect_members(model: Model, rows: Rows, column: Array) -> Statistics:
    seen = jnp.cumsum(column > 0, dtype=jnp.int32)

    def add_tile(index: Array, total: Statistics) -> Statistics:
        members = jnp.searchsorted(seen, index * TILE + jnp.arange(1, TILE + 1, dtype=jnp.int32))
        shares = column.at[members].get(mode="fill", fill_value=0)
        tile = tuple(array.at[members].get(mode="clip") for array in rows)
        return jax.tree.map(jnp.add, total, collect(model, shares[:, None], tile))

    return jax.lax.fori_loop(0, -(-seen[-1] // TILE), add_tile, _zeros(model, rows, 1))


@in_float64
def statistics_of(
    model: Model, data: Data, responsibilities: Any, truncation: int = 0
) -> Statistics:
    """The statistics of given labels or responsibilities, at a cost linear in their non-zeros."""
    entries = as_responsibilities(responsibilities, truncation).tocoo()
    shapes = _zeros.eval_shape(model, data.take([0], 1), entries.shape[1]).sums
    sums = tuple(np.zeros(each.shape) for each in shapes)
    for part, length in spans(entries.nnz, SLAB):
        weights = np.pad(entries.data[part], (0, SLAB - length))
        columns = pad(entries.col[part].astype(np.int32), SLAB)
        sums = _scatter(model, sums, data.take(entries.row[part], SLAB), columns, weights, length)
    counts = np.bincount(entries.col, entries.data, entries.shape[1])
    return Statistics(counts, jax.device_get(sums), np.asarray(entr(entries.data).sum()))


@jax.jit
def _scatter(
    model: Model, sums: tuple, rows: Rows, columns: Array, weights: Array, length: int
) -> tuple:
    def add_chunk(index: Array, sums: tuple) -> tuple:
        *chunk, column, weight = _chunk((*rows, columns, weights), index)
        return tuple(
            total.at[column].add(weight[:, None] * block.known_features(observed.astype(float)))
            for block, total, observed in zip(model.likelihoods, sums, chunk, strict=True)
        )

    return jax.lax.fori_loop(0, -(-length // CHUNK), add_chunk, sums)


@in_float64
def responsibilities_of(model: Model, q: Factors, data: Data) -> sparse.csr_array:
    """The optimal responsibilities for q, as a sparse (N, K) array without negligible entries."""
    parameters = natural_parameters(model, q, data.dtype)
    parts = []
    for part, length in spans(len(data), 2 * CHUNK):
        values, columns = jax.device_get(_largest(model, parameters, data.take(part, 2 * CHUNK)))
        row, rank = np.nonzero(values[:length] > NEGLIGIBLE)
        shares = values[row, rank] / values.sum(1, dtype=float)[row]
        shape = (length, len(parameters[0]))
        parts.append(sparse.csr_array((shares, (row, columns[row, rank])), shape))
    return sparse.vstack(parts, format="csr")


@jax.jit
def _largest(model: Model, parameters: tuple, rows: Rows) -> Any:
    """The `KEPT` largest responsibilities of each row, and their columns."""
    shares = jax.nn.softmax(expected_log_joint(model, parameters, rows)).astype(jnp.float32)
    if shares.shape[1] > KEPT:
        return jax.lax.top_k(shares, KEPT)
    return shares, jnp.indices(shares.shape, jnp.int32)[1]


def _chunk(arrays: tuple, index: Array, size: int = CHUNK) -> tuple:
    return tuple(jax.lax.dynamic_slice_in_dim(array, index * size, size) for array in arrays)


@partial(jax.jit, static_argnums=2)
def _zeros(model: Model, rows: Rows, truncation: int) -> Statistics:
    pairs = zip(model.likelihoods, rows, strict=True)
    sums = tuple(jnp.zeros((truncation, block.features(x[:1]).shape[1])) for block, x in pairs)
    return Statistics(jnp.zeros(truncation), sums, jnp.zeros(()))
