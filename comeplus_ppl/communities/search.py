"""The finest partition of a connected graph that its edges support.

The embedding proposes partitions at several scales. Belief propagation refines each, and the one
with the greatest evidence wins. One community competes too, which is how "no communities" is found.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import isclose, lgamma

import numpy as np
from scipy.sparse import triu
from tqdm import tqdm

from ..graphs.scores import Quotient
from ..model.cells import renumber
from .clustering import agglomerate, fragments, groups_after, halves, reassign
from .edges import Edges
from .planted import Rates
from .propagation import Effort, propagate

QUICK = Effort(4)
MOST_COMMUNITIES = 8192


@dataclass(frozen=True)
class Candidate:
    """A partition's penalised log evidence, its labels, and the share of edges that stay inside."""

    score: float
    labels: np.ndarray
    inside: float = 1.0

    @property
    def is_faint(self) -> bool:
        """Whether the evidence is under a nat a node."""
        return self.score < len(self.labels)

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def finest_partition(
    edges: Edges, points: np.ndarray, rng: np.random.Generator, progress: bool
) -> np.ndarray:
    """Find the labels with the greatest penalised evidence."""
    with tqdm(desc="Communities", leave=False, disable=None if progress else True) as bar:
        whole = Candidate(0.0, np.zeros(len(points), int))
        if len(points) < 6:
            return whole.labels
        search = _Search(edges, points, rng, bar.update)
        best = search.by_splitting(search.by_scale(whole))
        return (search.patiently(best, whole) if best.is_faint else best).labels


def _score(candidate: Candidate) -> float:
    return candidate.score


@dataclass(frozen=True)
class _Search:
    edges: Edges
    points: np.ndarray
    rng: np.random.Generator
    tick: Callable[[], object]

    @cached_property
    def tree(self) -> tuple[np.ndarray, np.ndarray]:
        """Small clusters of the points, and the order in which Ward's rule merges them."""
        pieces = fragments(self.points, self.rng)
        return pieces, agglomerate(self.points, pieces)[0]

    def proposal(self, count: int) -> np.ndarray:
        """The embedding's partition into ``count`` clusters, or its finest."""
        pieces, merges = self.tree
        groups = groups_after(merges[: max(len(merges) + 1 - count, 0)], len(merges) + 1)
        return reassign(self.points, groups[pieces], 2)

    def by_scale(self, best: Candidate) -> Candidate:
        """Try ever coarser proposals, until the evidence levels off or they pass the best."""
        count = len(self.tree[1]) + 1
        while count > best.count:
            labels = self.proposal(count)
            merged = self.merge(labels)
            found = self.settle(merged.labels if self.can_hurry(merged) else labels)
            found = max(found, merged, key=_score)
            agrees = best.count > 1 and isclose(found.score, best.score, rel_tol=0.01)
            peaked = found.score < best.score and self.is_ample(best)
            best = max(best, found, key=_score)
            count = 0 if agrees or peaked or count == 2 else max(count // 3, 2)
        return best

    def patiently(self, faint: Candidate, whole: Candidate) -> Candidate:
        """Search again with long runs and, where memory allows, with longer messages.

        Faint communities count only once the beliefs settle, and a quick run lumps the faintest.
        """
        effort = Effort(30, min((self.edges.adjacency.nnz / 2.5e9) ** 0.5, QUICK.smallest))
        if faint.count == 1:  # a second chance would also find more by chance, so it needs a margin
            best = replace(whole, score=2 * np.log(len(self.points)))
        else:
            best = max(
                whole, self.merge(faint.labels), self.settle(faint.labels, effort), key=_score
            )
        counts = [3 * best.count] if best.count > 1 else []
        if not self.is_large and (fine := len(self.tree[1]) // 3) > 5 * best.count:
            counts.append(fine)
        found = (self.settle(self.proposal(count), effort) for count in counts)
        return self.by_splitting(max([best, *found], key=_score), effort)

    def by_splitting(self, best: Candidate, effort: Effort = QUICK) -> Candidate:
        """Halve the communities: that parts those that shared a proposal, and lets K grow.

        Halves that stand on their own are tried first. Failing those, all halves are tried, since
        a faint community shows only after belief propagation.
        """
        while 1 < best.count <= MOST_COMMUNITIES // 2:
            split = renumber(2 * best.labels + halves(self.points, best.labels, self.rng))
            standing = self.merge(split)
            if standing.count <= best.count and self.can_hurry(best):
                break
            found = self.settle(standing.labels if standing.count > best.count else split, effort)
            previous, best = best, max(best, standing, found, key=_score)
            if best.count <= previous.count * (1.2 if self.can_hurry(best) else 1):
                break
        return best

    @property
    def is_large(self) -> bool:
        return self.edges.adjacency.nnz > 50_000

    def is_ample(self, candidate: Candidate) -> bool:
        """Whether propagation is worth sparing, and the evidence is strong enough to spare some."""
        return self.is_large and not candidate.is_faint

    def can_hurry(self, candidate: Candidate) -> bool:
        """Whether hard labels are clear enough, too, to stand in for the beliefs."""
        return self.is_ample(candidate) and candidate.inside > 0.6

    def merge(self, labels: np.ndarray) -> Candidate:
        """Make the merges that pay. The likelihood of hard labels is a floor under the evidence."""
        groups, quotient = _merged(Quotient.of(self.edges.adjacency, labels))
        if groups.max() == 0:
            return Candidate(0.0, groups[labels])
        score = Rates.of(quotient).log_likelihood() - _penalty(groups.max() + 1, len(labels))
        return Candidate(score, groups[labels], quotient.inside.sum() / quotient.volumes.sum())

    def settle(self, labels: np.ndarray, effort: Effort = QUICK) -> Candidate:
        """Alternate belief propagation with merges, and score the result."""
        for _ in range(3):
            self.tick()
            beliefs = propagate(self.edges, labels, effort)
            refined = renumber(beliefs.labels)
            merged = self.merge(refined)
            if merged.count == 1:
                return merged
            # After a long run, a community that is nobody's first choice still has its price.
            alive = 0 if effort is QUICK else np.count_nonzero(beliefs.rates.sizes >= 1)
            count = int(max(refined.max() + 1, alive))
            score = beliefs.log_evidence - _penalty(count, len(labels))
            found, labels = Candidate(score, refined, merged.inside), merged.labels
            if merged.count >= count * (0.9 if self.is_ample(found) else 1):
                found = replace(found, labels=labels)
                break
        return max(merged, found, key=_score)


def _penalty(count: int, n_nodes: float) -> float:
    """Schwarz's price for each further community's size and rate, less the K! ways to name them."""
    return (count - 1) * np.log(n_nodes) - lgamma(count + 1)


def _merged(quotient: Quotient) -> tuple[np.ndarray, Quotient]:
    """Join linked pairs of communities for as long as the penalised likelihood rises."""
    groups = np.arange(len(quotient.sizes))
    while True:
        first, second, gains = _merge_gains(quotient)
        target, taken = np.arange(len(quotient.sizes)), set[int]()
        for pair in np.argsort(-gains)[: np.count_nonzero(gains > 0)]:
            if first[pair] not in taken and second[pair] not in taken:
                taken |= {first[pair], second[pair]}
                target[second[pair]] = first[pair]
        if not taken:
            return groups, quotient
        target = renumber(target)
        groups, quotient = target[groups], quotient.merged(target)


def _merge_gains(quotient: Quotient) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the linked pairs of communities and the gain from joining each.

    A pair is linked if the rate between them is nearer, by ratio, to the rate inside their union
    than to ω_out. Hard labels overprice a faint community, so others are left to the beliefs.
    """
    rates = Rates.of(quotient)
    total, outside = rates.volumes.sum(), rates.outside

    between = triu(quotient.links, 1, format="coo")
    first, second = between.row, between.col
    inside, volumes, sizes = (counts[first] + counts[second] for counts in rates)
    inside += 2 * between.data
    across = between.data * total / (rates.volumes[first] * rates.volumes[second])
    linked = across**2 > outside * inside * total / volumes**2
    first, second, apart = first[linked], second[linked], rates.terms(*rates)
    together = rates.terms(inside[linked], volumes[linked], sizes[linked])
    count, n_nodes = len(rates.sizes), rates.sizes.sum()
    refund = _penalty(count, n_nodes) - _penalty(count - 1, n_nodes)
    return first, second, together - apart[first] - apart[second] + refund
