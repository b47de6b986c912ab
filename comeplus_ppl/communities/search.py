"""The finest partition of a connected graph that its edges support.

The embedding proposes partitions at several scales. Belief propagation refines each, and the one
with the greatest evidence wins. One community competes too, which is how "no communities" is found.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu
from tqdm import tqdm

from ..graphs.scores import Quotient, indicator, renumber
from .clustering import agglomerate, fragments, groups_after, halves, reassign
from .propagation import Edges, Rates, density_term, propagate

Support = Callable[[csr_array], tuple[csr_array | None, float]]
"""Given memberships: what node data say for each community, and the rest of their log evidence."""

ROUNDS = 5
MOST_COMMUNITIES = 8192


class Candidate(NamedTuple):
    score: float
    labels: np.ndarray

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


Settle = Callable[[np.ndarray], Candidate]


def finest_partition(
    edges: Edges, points: np.ndarray, support: Support, rng: np.random.Generator, progress: bool
) -> np.ndarray:
    """Find the labels with the greatest penalised evidence."""
    with tqdm(desc="Communities", leave=False, disable=None if progress else True) as bar:

        def settle(labels: np.ndarray) -> Candidate:
            bar.update()
            return _settle(edges, labels, support)

        return _by_splitting(_by_scale(points, settle, rng), points, settle, rng).labels


def _by_scale(points: np.ndarray, settle: Settle, rng: np.random.Generator) -> Candidate:
    """Start from ever coarser proposals, until two agree or they are coarser than the best."""
    best = settle(np.zeros(len(points), int))
    if len(points) < 6:
        return best
    pieces = fragments(points, rng)
    count = n_pieces = int(pieces.max()) + 1
    merges, _ = agglomerate(points, pieces)
    while count > best.count:
        groups = groups_after(merges[: n_pieces - count], n_pieces)
        found = settle(reassign(points, groups[pieces], 2))
        confirmed = found.count == best.count > 1 and abs(found.score / best.score - 1) < 1e-3
        best = max(best, found, key=lambda candidate: candidate.score)
        count = 0 if confirmed else max(count // 3, 2 * (count > 2))
    return best


def _by_splitting(
    best: Candidate, points: np.ndarray, settle: Settle, rng: np.random.Generator
) -> Candidate:
    """Halve every community: that parts those that shared a proposal, and lets K grow."""
    while 1 < best.count <= MOST_COMMUNITIES // 2:
        split = renumber(2 * best.labels + halves(points, best.labels, rng))
        previous, found = best, settle(split)
        best = max(best, found, key=lambda candidate: candidate.score)
        if found.count <= previous.count or found.score < 1.01 * previous.score:
            break
    return best


def _settle(edges: Edges, labels: np.ndarray, support: Support) -> Candidate:
    """Alternate belief propagation with merges, and score the result."""
    for attempts_left in (2, 1, 0):
        ratios, offset = support(indicator(labels))
        if labels.max() == 0:
            return Candidate(offset, labels)
        beliefs = propagate(edges, labels, ROUNDS, ratios)
        labels = renumber(beliefs.labels)
        merged = _merge(Quotient.of(edges.adjacency, labels))[labels] if attempts_left else labels
        if merged.max() == labels.max() > 0:
            break
        labels = merged
    if labels.max() == 0:
        return _settle(edges, labels, support)
    return Candidate(beliefs.log_evidence + offset - _penalty(len(labels)) * labels.max(), labels)


def _penalty(n_nodes: float) -> float:
    """The Bayesian information criterion's price for a community's size and rate."""
    return np.log(n_nodes)


def _merge(quotient: Quotient) -> np.ndarray:
    """Group the communities for as long as joining a linked pair raises the penalised likelihood."""
    groups = np.arange(len(quotient.sizes))
    while True:
        first, second, gains = _merge_gains(quotient)
        target, taken = np.arange(len(quotient.sizes)), set[int]()
        for pair in np.argsort(-gains)[: np.count_nonzero(gains > 0)]:
            if first[pair] not in taken and second[pair] not in taken:
                taken |= {first[pair], second[pair]}
                target[second[pair]] = first[pair]
        if not taken:
            return groups
        target = renumber(target)
        groups, quotient = target[groups], quotient.merged(target)


def _merge_gains(quotient: Quotient) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the linked pairs of communities and the gain from joining each.

    A pair is linked if the rate between them is nearer, by ratio, to the rate inside their union
    than to ω_out. Hard labels overprice a faint community, so unlinked ones are left to the beliefs.
    """
    rates = Rates.of(quotient)
    total, outside = rates.volumes.sum(), rates.outside

    def log_likelihood(inside: np.ndarray, volumes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        chance = volumes**2 / total
        rate = np.maximum(inside / chance, outside)
        poisson = (inside * np.log(rate / outside) - chance * (rate - outside)) / 2
        return poisson + density_term(inside, sizes * (sizes - 1)) + sizes * np.log(sizes)

    between = triu(quotient.links, 1, format="coo")
    first, second = between.row, between.col
    inside, volumes, sizes = (counts[first] + counts[second] for counts in rates)
    inside += 2 * between.data
    across = between.data * total / (rates.volumes[first] * rates.volumes[second])
    linked = across**2 > outside * inside * total / volumes**2
    first, second, apart = first[linked], second[linked], log_likelihood(*rates)
    together = log_likelihood(inside[linked], volumes[linked], sizes[linked])
    return first, second, together - apart[first] - apart[second] + _penalty(rates.sizes.sum())
