"""Nested partitions from fine to coarse, and the choice among them.

The finest supported partition of a real graph is far finer than its communities as people name
them. Merging helps only while it makes the boundaries sharper, so the default is the finest rung
that leaks about as little as the sharpest. How much more it may leak depends on the cohesion of the
finest communities: the leak of a cut through their middles. Solid ones, with a cohesion near 1, are
worth twice the leak; arbitrary pieces of a sparse web are worth little. Where communities are
planted side by side, every rung leaks alike and the finest stays.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..graphs.scores import Quotient
from ..model.cells import cell_means, renumber
from .clustering import agglomerate, groups_after, halves
from .components import Components, Part

CLEAR_CUT = 0.25
"""A leak below this share of the cohesion is sharp enough, as in a ring of cliques. Unless the
finest rung is that sharp, this counts only up to the rung of greatest modularity."""

KEPT_MODULARITY = 0.75
"""A rung with less than this share of the best modularity only cuts off satellites. It is sharp
but says little, so the choice is made again among the finer rungs."""


class Rung(NamedTuple):
    """One partition of the ladder, before belief propagation refines it.

    Attributes:
        n_communities: Their number, undivided components included.
        modularity: Newman's modularity.
        leak: The edge weight between communities over that expected by chance; NaN if no
            component is divided.
    """

    n_communities: int
    modularity: float
    leak: float


@dataclass(frozen=True, eq=False)
class Ladder:
    """A hierarchy of partitions.

    Attributes:
        finest: (nodes,) the finest partition that the edges support.
        merges: (merges, 2) pairs of its communities, in the order in which their groups join.
        default: The number of communities on the rung that was chosen from the graph.
        rungs: A sample of the rungs from fine to coarse, with the default among them.
    """

    finest: np.ndarray
    merges: np.ndarray
    default: int
    rungs: list[Rung]

    @classmethod
    def build(
        cls,
        adjacency: csr_array,
        components: Components,
        points: np.ndarray,
        finest: np.ndarray,
        rng: np.random.Generator,
    ) -> "Ladder":
        """Merge each component's ``finest`` communities, the default merges of all coming first."""
        found = []
        for part in components.parts:
            names, labels = np.unique(finest[part.nodes], return_inverse=True)
            merges, costs = agglomerate(points[part.nodes], labels)
            wanted = len(names) - _choose(part, points[part.nodes], labels, merges, rng)
            found.append((names[merges], costs, np.arange(len(costs)) >= wanted))
        merges, costs, beyond = map(np.concatenate, zip(*found, strict=True))
        merges, n_finest = merges[np.lexsort((costs, beyond))], int(finest.max()) + 1
        default = n_finest - np.count_nonzero(~beyond)

        quotient, n_components = Quotient.of(adjacency, finest), n_finest - len(merges)
        counts = {default, *(n_components - 1 + _sample(len(merges) + 1))}
        rungs = []
        for count in sorted(counts, reverse=True):
            groups = groups_after(merges[: n_finest - count], n_finest)
            parents = np.zeros(count, int)
            parents[groups[finest]] = components.labels
            rung = quotient.merged(groups)
            rungs.append(Rung(int(count), rung.modularity(), rung.leak(parents)))
        return cls(finest, merges, int(default), rungs)

    def labels(
        self, count: int, components: Components, points: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The rung with ``count`` communities. Past the finest, the widest ones are halved."""
        n_finest, divided = int(self.finest.max()) + 1, components.divided
        labels = groups_after(self.merges[: max(n_finest - count, 0)], n_finest)[self.finest]
        while (missing := count - labels.max() - 1) > 0:
            labels = 2 * labels
            labels[divided] += _halve_widest(
                points[divided], renumber(labels[divided]), missing, rng
            )
            labels = renumber(labels)
        return labels


def _sample(count: int) -> np.ndarray:
    """Every number from 1 to about 7, then steps of about a seventh up to ``count``."""
    return np.unique(np.geomspace(1, count, int(7 * np.log(count)) + 2).round().astype(int))


def _choose(
    part: Part, points: np.ndarray, labels: np.ndarray, merges: np.ndarray, rng: np.random.Generator
) -> int:
    """The default number of communities in one component."""
    n_finest = len(merges) + 1
    if n_finest <= 2:
        return n_finest
    names, split = np.unique(2 * labels + halves(points, labels, rng), return_inverse=True)
    fine = Quotient.of(part.edges.adjacency, split)
    quotient, counts = fine.merged(names // 2), _sample(n_finest)[1:]
    rungs = [quotient.merged(groups_after(merges[: n_finest - k], n_finest)) for k in counts]
    leaks = np.array([rung.leak(np.zeros(len(rung.sizes), int)) for rung in rungs])
    modularities = np.array([rung.modularity() for rung in rungs])
    cohesion, coarsest = np.nan_to_num(fine.leak(names // 2)), 0
    is_clear = leaks <= CLEAR_CUT * cohesion
    if not is_clear[-1]:
        is_clear &= counts <= counts[modularities >= 0.995 * modularities.max()].max()
    while True:
        chosen = np.flatnonzero(is_clear | (leaks <= (1 + cohesion) * leaks[coarsest:].min())).max()
        if chosen == len(rungs) - 1 or modularities[chosen] >= KEPT_MODULARITY * modularities.max():
            return counts[chosen]
        coarsest = chosen + 1


def _halve_widest(
    points: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Mark one half of each of the widest clusters, of at most ``most`` of them."""
    sizes, sides = np.bincount(labels), halves(points, labels, rng)
    scatter = np.bincount(
        labels, np.sum((points - cell_means(points, labels)[labels]) ** 2, axis=1)
    )
    widest = np.lexsort((-sizes, -scatter, sizes == 1))[: min(most, -(-len(sizes) // 4))]
    chosen = np.isin(labels, widest[sizes[widest] > 1])
    # Identical points have no axis, so one of them leaves.
    flat = np.flatnonzero(np.bincount(labels, sides) % sizes == 0)
    sides[np.unique(labels, return_index=True)[1][flat]] ^= True
    return chosen & sides
