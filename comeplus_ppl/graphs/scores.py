"""Scores of a partition that follow from the edges between its communities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from ..sparse_rows import indicator, row_sums


class Quotient(NamedTuple):
    """The graph whose nodes are the communities.

    Attributes:
        links: (communities, communities) the edge weight between each pair. An edge inside a
            community counts twice, so that a row sums to the community's volume.
        sizes: (communities,) the number of nodes.
    """

    links: csr_array
    sizes: np.ndarray

    @classmethod
    def of(cls, adjacency: csr_array, labels: np.ndarray) -> "Quotient":
        return cls(adjacency, np.ones(len(labels))).merged(labels)

    def merged(self, groups: np.ndarray) -> "Quotient":
        """Join the communities that share a number in ``groups``."""
        sizes, own = np.bincount(groups, self.sizes), self.links
        columns = groups.astype(own.indices.dtype)[own.indices]
        to_groups = csr_array(
            (own.data.astype(float, copy=False), columns, own.indptr), (len(groups), len(sizes))
        )
        return Quotient(indicator(groups).T.tocsr() @ to_groups, sizes)

    @property
    def inside(self) -> np.ndarray:
        return self.links.diagonal()

    @property
    def volumes(self) -> np.ndarray:
        return row_sums(self.links)

    def modularity(self) -> float:
        """The share of edge weight inside communities, less the share expected by chance."""
        shares = (volumes := self.volumes) / volumes.sum()
        return float(self.inside.sum() / volumes.sum() - shares @ shares)

    def information(self) -> tuple[float, float]:
        """The mutual information between the communities at an edge's two ends, and the entropy
        of one end's, in nats. Edges count by their weight."""
        total = self.volumes.sum()
        entropy = entr(self.volumes / total).sum()
        return 2 * entropy - entr(self.links.data / total).sum(), entropy

    def conductance(self) -> np.ndarray:
        """Each community's cut, over the smaller volume of the two sides; 0 without a cut."""
        volumes = self.volumes
        cut = np.maximum(volumes - self.inside, 0)
        smaller = np.minimum(volumes, volumes.sum() - volumes)
        return np.divide(cut, smaller, out=np.zeros_like(cut), where=smaller > 0)

    def leak(self, parents: np.ndarray) -> float:
        """Edge weight that crosses communities, as a share of what would cross by chance.

        Only edges within a parent count: ``parents`` gives each community's connected component,
        or its community in a coarser partition. The leak is NaN when no parent is divided.
        """
        links = self.links.tocoo()
        within = parents[links.row] == parents[links.col]
        crossing = links.data[within & (links.row != links.col)].sum()
        volumes = np.bincount(links.row[within], links.data[within], len(parents))
        totals = np.bincount(parents, volumes)[parents]
        chance = np.sum(volumes * (totals - volumes) / np.where(totals > 0, totals, 1))
        return float(crossing / chance) if chance > 0 else float("nan")
