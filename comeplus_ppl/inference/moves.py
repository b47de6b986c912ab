"""Moves that change the components: reorder, merge, delete and split.

Each proposes new statistics. A proposal gets a few sweeps to settle, and is accepted only if the
ELBO then beats the current one.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import xlogy

from ..model.factors import Factors
from ..model.model import Model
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
    if (statistics.counts >= EMPTY).all() and model.size is None:
        statistics = _grown(statistics)
    yield statistics  # reordering alone
    halves = _halves(data, [responsibilities_of(model, state.q, data).tocsc()])
    yield from _splits(model, data, halves, TRIES)
    yield from (_merged(statistics, pair[None]) for pair in pairs[:TRIES])
    yield from _deletions(model, statistics)
    yield from _splits(model, data, _halves(data, halves), 1)  # half a row of clusters is no better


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


def _halves(data: Data, parts: list[sparse.csc_array]) -> list[sparse.csc_array]:
    """Cut every component of each (N, K) array of responsibilities in two."""
    halves = []
    for part in parts:
        side = np.zeros(part.nnz, bool)
        for start, end in pairwise(part.indptr):
            side[start:end] = halve(data.rows[0], part.indices[start:end], part.data[start:end])
        for mask in (side, ~side):
            entries = part.data * mask, part.indices, part.indptr
            halves.append(sparse.csc_array(entries, part.shape, copy=True))
            halves[-1].eliminate_zeros()
    return halves


def _splits(
    model: Model, data: Data, parts: list[sparse.csc_array], tries: int
) -> Iterator[Statistics]:
    """Divide all the components whose parts explain them better; then each of the best ones."""
    pieces = [statistics_of(model, data, part) for part in parts]
    whole = jax.tree.map(lambda *terms: sum(terms), *pieces)
    gains = sum(_own_bounds(model, piece) for piece in pieces) - _own_bounds(model, whole)
    divisible = np.sum([piece.counts >= EMPTY for piece in pieces], 0) > 1
    promising = divisible & (gains > 0)
    ranked = np.argsort(-gains / np.maximum(whole.counts, EMPTY))
    alone = [np.arange(len(gains)) == component for component in ranked[divisible[ranked]][:tries]]
    for chosen in [promising, *alone] if promising.sum() > 1 else alone:
        yield from _split(model, whole, pieces[1:], chosen)


def _own_bounds(model: Model, statistics: Statistics) -> np.ndarray:
    """Each component's share of the ELBO, with N_k log N_k standing in for the weights' term."""
    bounds, _ = affinities(model, global_step(model, statistics)[0], statistics)
    return np.asarray(bounds) + xlogy(statistics.counts, statistics.counts)


def _split(
    model: Model, whole: Statistics, pieces: list[Statistics], chosen: np.ndarray
) -> Iterator[Statistics]:
    """Move the given pieces of the chosen components to free places, if there is room."""
    needed, vacant = len(pieces) * chosen.sum(), whole.counts < EMPTY
    while model.size is None and vacant.sum() < needed:
        whole, vacant = _grown(whole), np.r_[vacant, np.ones_like(vacant)]
    if vacant.sum() < needed:
        return
    for piece, places in zip(
        pieces, np.flatnonzero(vacant)[-needed:].reshape(len(pieces), -1), strict=True
    ):
        moved, before = _select(chosen, piece), np.arange(len(chosen))
        after = before.copy()
        after[chosen] = places
        left, arrived = (moved.regroup(target, len(vacant)) for target in (before, after))
        whole = jax.tree.map(lambda total, out, back: total - out + back, whole, left, arrived)
    yield whole


def _select(keep: np.ndarray, statistics: Statistics) -> Statistics:
    sums = tuple(sums * keep[:, None] for sums in statistics.sums)
    return Statistics(statistics.counts * keep, sums, statistics.entropy)
