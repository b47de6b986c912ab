"""The model of the edges: a degree-corrected planted partition.

Nodes i and j are joined at the rate ω d_i d_j / 2m, where ω is ω_k if both are in community k and
ω_out otherwise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..graphs.scores import Quotient

PRIOR_EDGE_ENDS = 10
"""Each community's rate is shrunk towards the common one as if by this many edge ends."""


class Rates(NamedTuple):
    """The planted partition's parameters, from expected counts for each community.

    Attributes:
        inside: The edge ends on edges inside it.
        volumes: The sum of its degrees.
        sizes: The number of its nodes.
    """

    inside: np.ndarray
    volumes: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, quotient: Quotient) -> "Rates":
        return cls(quotient.inside, quotient.volumes, quotient.sizes)

    @property
    def chance(self) -> np.ndarray:
        """The value of ``inside`` if edges ignored communities."""
        return self.volumes**2 / self.volumes.sum()

    @property
    def outside(self) -> float:
        """ω_out, which is at most 1: the model has no communities that avoid themselves."""
        total = self.volumes.sum()
        return min(1, (max(total - self.inside.sum(), 0) + 1) / (total - self.chance.sum() + 1))

    @property
    def log_ratios(self) -> np.ndarray:
        """log(ω_k / ω_out), kept positive."""
        shares = np.array([self.inside.sum(), *self.volumes]) / self.volumes.sum()
        prior = PRIOR_EDGE_ENDS * shares
        rates = (self.inside + prior[0]) / (self.chance + prior[1:] + 1e-9)
        return np.log(np.maximum(rates / self.outside, 1.001))

    @property
    def costs(self) -> np.ndarray:
        """The edges, for each unit of its degree, that a node must expect for joining."""
        return self.outside * np.expm1(self.log_ratios) * self.volumes / self.volumes.sum()

    def terms(self, inside: np.ndarray, volumes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """What communities with these counts add to the log likelihood of edges and hard labels."""
        chance, outside = volumes**2 / self.volumes.sum(), self.outside
        rate = np.maximum(inside / chance, outside)
        poisson = (inside * np.log(rate / outside) - chance * (rate - outside)) / 2
        labels = sizes * np.log(sizes / self.sizes.sum())
        return poisson + labels + _density_term(inside, sizes * (sizes - 1))

    def log_likelihood(self) -> float:
        """The log likelihood of the edges and of hard labels, over that of one community."""
        counted_twice = _density_term(self.inside, self.sizes * (self.sizes - 1)).sum()
        return (
            self.terms(*self).sum() + self.outside_term() + self.simple_graph_term() - counted_twice
        )

    def outside_term(self) -> float:
        """The Poisson log likelihood ratio if every pair had the rate ω_out."""
        return self.volumes.sum() / 2 * (np.log(self.outside) + 1 - self.outside)

    def simple_graph_term(self) -> float:
        """The Bernoulli correction of all blocks, less that of the same blocks by chance."""
        sizes, total = self.sizes, self.volumes.sum()
        pairs = np.append(sizes * (sizes - 1), sizes.sum() ** 2 - sizes @ sizes)
        fitted, by_chance = (
            _density_term(np.append(ends, total - ends.sum()), pairs).sum()
            for ends in (self.inside, self.chance * (1 - 1 / np.maximum(sizes, 1)))
        )
        return fitted - by_chance


def _density_term(ends: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Correct a block's Poisson log likelihood to Bernoulli's, given its ordered node pairs.

    A Poisson count cannot be surely one, which undervalues a clique by a nat for each edge.
    """
    density = np.clip(ends / np.maximum(pairs, 1e-9), 0, 1)
    return np.maximum(pairs, 0) / 2 * (xlogy(1 - density, 1 - density) + density)
