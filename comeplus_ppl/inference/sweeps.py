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

from ..mixture.factors import Factors
from ..mixture.model import Model, Rows
from ..mixture.quadratic import WIDE
from . import devices
from .data import SLAB, Data, Slab, as_responsibilities, pad, spans
from .precision import in_float64
from .updates import Statistics, cancellation, global_step

CHUNK = 512
"""Rows whose features are held at once."""

TILE = 256
"""Rows of one component that are gathered at once."""

KEPT = 32
"""The most memberships that are stored for one point."""

NEGLIGIBLE = 1e-8

TIGHT = 2e3
"""The `cancellation` beyond which float32 would blur a component, and float64 takes over."""


def sweep(model: Model, q: Factors, data: Data) -> tuple[Factors, Statistics, Array]:
    """One sweep of CAVI: the new q, the statistics that it was fitted to, and the ELBO."""
    statistics = local_step(model, q, data)
    updated, bound = global_step(model, statistics, q)
    if data.dtype == np.float32 and not float(cancellation(model, updated, statistics)) < TIGHT:
        return sweep(model, q, data.use_float64())
    return updated, statistics, bound


def expected_log_joint(model: Model, q: Factors, rows: Rows) -> Array:
    """E_q[log p(row i, z_i = k)], of shape (n, K). Its softmax is ξ_i, equation (12).

    Observations that ``rows`` leaves out count as missing.
    """
    return _log_joint(model, natural_parameters(model, q, rows[0].dtype), rows).T


def collect(model: Model, responsibilities: Array, rows: Rows) -> Statistics:
    """The statistics of rows under dense (n, K) responsibilities."""
    pairs = zip(model.likelihoods, rows, strict=True)
    sums = tuple(block.statistics(responsibilities, observed) for block, observed in pairs)
    entropy = jax.scipy.special.entr(responsibilities).sum()
    return Statistics(responsibilities.sum(0), sums, entropy)


@in_float64
def local_step(model: Model, q: Factors, data: Data) -> Statistics:
    """The statistics of the optimal responsibilities for q."""
    return devices.total(_local_step, model, q, data.slabs())


def _local_step(model: Model, q: Factors, slab: Slab) -> Statistics:
    parameters = natural_parameters(model, q, slab.rows[0].dtype)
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
    size = CHUNK if sum(table.shape[1] for table in tables) < 128 else CHUNK // 4
    product = partial(jnp.matmul, precision="highest")

    def add_chunk(index: Array, total: Statistics) -> Statistics:
        pairs = zip(model.likelihoods, _chunk(rows, index, size), strict=True)
        features = [block.features(observed).T for block, observed in pairs]
        log_joint = sum(map(product, tables, features), log_weights[:, None])
        responsibilities, entropy = _assign(log_joint, length - index * size)
        sums = tuple(product(responsibilities, each.T) for each in features)
        return jax.tree.map(jnp.add, total, Statistics(responsibilities.sum(1), sums, entropy))

    zero = _zeros(model, rows, len(parameters[0]))
    return jax.lax.fori_loop(0, -(-length // size), add_chunk, zero)


def _by_component(model: Model, parameters: tuple, rows: Rows, length: Array) -> Statistics:
    """All the slab's responsibilities first, then each component's statistics from its members.

    In many dimensions a point has a share in few components, so this spares most of the work.
    """

    def store_chunk(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        log_joint = _log_joint(model, parameters, _chunk(rows, index))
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
            total.at[column].add(weight[:, None] * block.features(observed.astype(float)))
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
    responsibilities = jax.nn.softmax(_log_joint(model, parameters, rows), 0).T.astype(jnp.float32)
    return jax.lax.top_k(responsibilities, min(KEPT, responsibilities.shape[1]))


@in_float64
@jax.jit
def log_likelihoods(model: Model, q: Factors, rows: Rows) -> tuple[Array, ...]:
    """E_q[log p(row i | z_i = k)], of shape (n, K), for each of ``model.likelihoods``."""
    _, *coefficients = natural_parameters(model, q, rows[0].dtype)
    triples = zip(model.likelihoods, coefficients, rows, strict=False)
    return tuple(block.expected_log_likelihood(*inputs) for block, *inputs in triples)


@partial(jax.jit, static_argnums=2)
def natural_parameters(model: Model, q: Factors, dtype: Any) -> tuple[Array, ...]:
    """The expected log weights, then each likelihood's coefficients."""
    log_weights = model.weights.expected_log_weights(q)
    coefficients = (block.coefficients(q, len(log_weights)) for block in model.likelihoods)
    return tuple(array.astype(dtype) for array in (log_weights, *coefficients))


def _log_joint(model: Model, parameters: tuple[Array, ...], rows: Rows) -> Array:
    """Of shape (K, n), so that sums over components vectorise over rows."""
    total = parameters[0][:, None]
    for block, table, observed in zip(model.likelihoods, parameters[1:], rows, strict=False):
        total += block.expected_log_likelihood(table, observed).T
    return total


def _chunk(arrays: tuple, index: Array, size: int = CHUNK) -> tuple:
    return tuple(jax.lax.dynamic_slice_in_dim(array, index * size, size) for array in arrays)


@partial(jax.jit, static_argnums=2)
def _zeros(model: Model, rows: Rows, truncation: int) -> Statistics:
    pairs = zip(model.likelihoods, rows, strict=True)
    sums = tuple(jnp.zeros((truncation, block.features(x[:1]).shape[1])) for block, x in pairs)
    return Statistics(jnp.zeros(truncation), sums, jnp.zeros(()))
