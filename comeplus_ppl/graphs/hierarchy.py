"""Nested partitions from fine to coarse, and the choice of a level among them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..inference.network.proposals import agglomerate, groups_after, halves
from ..model.cells import cell_means, renumber
from .components import Components
from .scores import Quotient


class Rung(NamedTuple):
    """One partition of the ladder, before a method refines it.

    Attributes:
        n_communities: Their number, small components included.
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
        finest: (nodes,) the partition that the model infers when K is free.
        merges: (merges, 2) pairs of its communities, in the order in which their groups join.
        default: The number of communities at the level that was chosen from the graph.
        rungs: A sample of the rungs from fine to coarse, with the default among them.
    """

    finest: np.ndarray
    merges: np.ndarray
    default: int
    rungs: list[Rung]

    @classmethod
    def build(
        cls, adjacency: csr_array, components: Components, points: np.ndarray, finest: np.ndarray
    ) -> "Ladder":
        """Merge the ``finest`` communities within each component, by Ward's rule."""
        merges, quotient = _merges(components, points, finest), Quotient.of(adjacency, finest)
        n_finest, parents = len(quotient.sizes), np.zeros(len(quotient.sizes), int)
        parents[finest] = components.labels
        rungs, infos = [], []
        for count in (components.count - 1 + _sample(len(merges) + 1))[::-1]:
            groups = groups_after(merges[: n_finest - count], n_finest)
            rung, homes = quotient.merged(groups), np.zeros(count, int)
            homes[groups] = parents
            rungs.append(Rung(int(count), rung.modularity(), rung.leak(homes)))
            infos.append(rung.information())
        info, entropy = np.array(infos).T
        sharp = info / (entropy + 0.1)
        default = rungs[np.flatnonzero(sharp >= 0.9 * sharp.max())[0]].n_communities
        return cls(finest, merges, default, rungs)

    @property
    def n_finest(self) -> int:
        return int(self.finest.max()) + 1

    def labels(
        self, count: int, components: Components, points: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The rung with ``count`` communities. Past the finest, the widest ones are halved."""
        merges, divided = self.merges[: max(self.n_finest - count, 0)], components.modelled
        labels = groups_after(merges, self.n_finest)[self.finest]
        while (missing := count - labels.max() - 1) > 0:
            labels = 2 * labels
            labels[divided] += _halve_widest(
                points[divided], renumber(labels[divided]), missing, rng
            )
            labels = renumber(labels)
        return labels


def _merges(components: Components, points: np.ndarray, finest: np.ndarray) -> np.ndarray:
    order = np.argsort(components.labels, kind="stable")
    pairs, costs = [np.zeros((0, 2), int)], [np.zeros(0)]
    for nodes in np.split(order, np.bincount(components.labels).cumsum()[:-1]):
        if components.modelled[nodes[0]]:
            names, labels = np.unique(finest[nodes], return_inverse=True)
            merges, own_costs = agglomerate(points[nodes], labels)
            pairs.append(names[merges])
            costs.append(own_costs)
    return np.concatenate(pairs)[np.argsort(np.concatenate(costs), kind="stable")]


def _sample(count: int) -> np.ndarray:
    """Every number from 1 to about 7, then steps of about a seventh up to ``count``."""
    return np.unique(np.geomspace(1, count, int(7 * np.log(count)) + 2).round().astype(int))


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
