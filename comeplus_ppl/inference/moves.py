"""Moves that change the components: reorder, merge, delete and split.

Each proposes new statistics. A proposal gets a few sweeps to settle, and is accepted only if the
ELBO then beats the current one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import xlogy

from ..mixture.factors import Factors
from ..mixture.model import Model
from .data import Data
from .gains import affinities, merge_gains
from .start import halve, reserved
from .sweeps import responsibilities_of, statistics_of, sweep
from .updates import Statistics, global_step

EMPTY = 0.5
"""A component with a smaller count is free for reuse."""

NEIGHBOURS = 4
"""How many merge partners are scored for each component."""

TRIES = 3
"""How many single proposals of each kind are tried."""

PATIENCE = 10
"""The most sweeps that a proposal gets."""


class State(NamedTuple):
    """q, the statistics that it was fitted to, and the ELBO of both."""

    q: Factors
    statistics: Statistics
    elbo: float


def advance(model: Model, data: Data, q: Factors) -> State:
    """The state after one sweep from q."""
    q, statistics, bound = sweep(model, q, data)
    return State(q, statistics, float(bound))


def improve(model: Model, data: Data, state: State, margin: float, thorough: bool) -> State | None:
    """The state after the first move that gains over ``margin`` nats, or None if none does.

    Unless ``thorough``, only the merges that the statistics already favour are tried.
    """
    state = state._replace(statistics=jax.device_get(state.statistics))
    for proposal in _proposals(model, data, state, thorough):
        q, _ = global_step(model, _reordered(model, proposal))
        trial, gain = advance(model, data, q), np.inf
        for left in reversed(range(PATIENCE)):
            shortfall = state.elbo + margin - trial.elbo
            if shortfall < 0:
                return trial
            if not (left and 2 * left * gain > shortfall):
                break
            previous, trial = trial.elbo, advance(model, data, trial.q)
            gain = trial.elbo - previous
    return None


def _proposals(model: Model, data: Data, state: State, thorough: bool) -> Iterator[Statistics]:
    statistics = state.statistics
    pairs, gains = _scored_pairs(model, state)
    if (gains > 0).any():
        yield _merged(statistics, pairs[gains > 0])
    if not thorough:
        return
    if (statistics.counts >= EMPTY).all() and model.weights.size is None:
        statistics = _grown(statistics)
    yield statistics  # reordering alone
    yield from _splits(model, data, state)
    yield from (_merged(statistics, pair[None]) for pair in pairs[:TRIES])
    yield from _deletions(model, statistics)


def _reordered(model: Model, statistics: Statistics) -> Statistics:
    """The largest component first, which is the order that stick-breaking favours."""
    key = -statistics.counts
    key[: reserved(model)] = -np.inf
    return statistics.regroup(np.argsort(np.argsort(key, kind="stable")), len(key))


def _grown(statistics: Statistics) -> Statistics:
    size = len(statistics.counts)
    return statistics.regroup(np.arange(size), 2 * size)


def _scored_pairs(model: Model, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of components that explain each other's points well, and their gains, best first."""
    used = np.flatnonzero(state.statistics.counts >= EMPTY)
    affinity = np.array(affinities(model, state.q, state.statistics)[1])[np.ix_(used, used)]
    np.fill_diagonal(affinity, -np.inf)
    partners = np.argsort(-affinity, 1)[:, : min(NEIGHBOURS, len(used) - 1)]
    pairs = np.stack([np.repeat(used, partners.shape[1]), used[partners].ravel()], 1)
    pairs = np.unique(np.sort(pairs, 1), axis=0)
    pairs = pairs[pairs[:, 1] >= reserved(model)]
    gains = merge_gains(model, state.q, state.statistics, pairs)
    order = np.argsort(-gains)
    return pairs[order], gains[order]


def _merged(statistics: Statistics, pairs: np.ndarray) -> Statistics:
    """Merge each pair in turn, skipping those that touch an earlier one."""
    target, touched = np.arange(len(statistics.counts)), set[int]()
    for kept, dropped in pairs:
        if touched.isdisjoint((kept, dropped)):
            touched |= {kept, dropped}
            target[dropped] = kept
    return statistics.regroup(target, len(target))


def _deletions(model: Model, statistics: Statistics) -> Iterator[Statistics]:
    """Empty one of the smallest components. The next sweep finds homes for its points."""
    used = np.flatnonzero(statistics.counts >= EMPTY)
    by_size = used[np.argsort(statistics.counts[used])][:-1]
    for component in by_size[by_size >= reserved(model)][:TRIES]:
        yield _select(np.arange(len(statistics.counts)) != component, statistics)


def _splits(model: Model, data: Data, state: State) -> Iterator[Statistics]:
    """Cut every component in two in one pass, then propose the most promising cuts."""
    whole = responsibilities_of(model, state.q, data).tocsc()
    side = np.zeros(whole.nnz, bool)
    for start, end in zip(whole.indptr[:-1], whole.indptr[1:], strict=True):
        side[start:end] = halve(data.rows[0], whole.indices[start:end], whole.data[start:end])
    halves = []
    for mask in (side, ~side):
        half = sparse.csc_array((whole.data * mask, whole.indices, whole.indptr), whole.shape)
        half = half.tocsr()
        half.eliminate_zeros()
        halves.append(statistics_of(model, data, half))
    left, right = halves
    both = jax.tree.map(np.add, left, right)
    gains = _own_bounds(model, left) + _own_bounds(model, right) - _own_bounds(model, both)
    divisible = np.minimum(left.counts, right.counts) >= EMPTY
    if (promising := divisible & (gains > 0)).sum() > 1:
        yield from _split(model, both, right, promising)
    ranked = np.argsort(-gains / np.maximum(both.counts, EMPTY))
    for component in ranked[divisible[ranked]][:TRIES]:
        yield from _split(model, both, right, np.arange(len(gains)) == component)


def _own_bounds(model: Model, statistics: Statistics) -> np.ndarray:
    """Each component's share of the ELBO, with N_k log N_k standing in for the weights' term."""
    bounds, _ = affinities(model, global_step(model, statistics)[0], statistics)
    return np.asarray(bounds) + xlogy(statistics.counts, statistics.counts)


def _split(
    model: Model, whole: Statistics, right: Statistics, chosen: np.ndarray
) -> Iterator[Statistics]:
    """Move the right halves of the chosen components to free places, if there is room."""
    moved = _select(chosen, right)
    rest = jax.tree.map(np.subtract, whole, moved)
    if model.weights.size is None and (whole.counts < EMPTY).sum() < chosen.sum():
        rest = _grown(rest)
    free = np.flatnonzero(rest.counts < EMPTY)
    if len(free) >= chosen.sum():
        target = np.arange(len(chosen))
        target[chosen] = free[-chosen.sum() :]
        yield jax.tree.map(np.add, rest, moved.regroup(target, len(rest.counts)))


def _select(keep: np.ndarray, statistics: Statistics) -> Statistics:
    sums = tuple(sums * keep[:, None] for sums in statistics.sums)
    return Statistics(statistics.counts * keep, sums, statistics.entropy)
