"""A graph as the model observes it: pairs of nodes, each with or without an edge."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array


class Pairs(NamedTuple):
    """The edges, each once. Every other pair of nodes is observed to have none.

    Attributes:
        ends: (edges, 2) the nodes of each edge.
        kinds: (edges,) the class of its weight, from 0.
        propensities: (nodes,) θ. The exposure of a pair is θ_i θ_j.
        repeats: How many of the graph's edges each of these stands for.
    """

    ends: Any
    kinds: Any
    propensities: Any
    repeats: Any = 1.0

    def subset(self, edges: Any) -> "Pairs":
        """A minibatch of the edges."""
        repeats = len(self.ends) / len(edges)
        return Pairs(self.ends[edges], self.kinds[edges], self.propensities, repeats)

    @property
    def exposures(self) -> Any:
        """θ_i θ_j for each edge."""
        return self.propensities[self.ends[:, 0]] * self.propensities[self.ends[:, 1]]

    @property
    def total_exposure(self) -> Any:
        """Σ θ_i θ_j over all pairs."""
        return (self.propensities.sum() ** 2 - (self.propensities**2).sum()) / 2


class Counts(NamedTuple):
    """What some pairs of nodes hold.

    Attributes:
        kinds: (..., classes) the number of edges in each class of weight.
        exposure: Σ θ_i θ_j over the pairs, with and without an edge.
    """

    kinds: Any
    exposure: Any

    @property
    def edges(self) -> Array:
        """The number of edges."""
        return self.kinds.sum(-1)


class EdgeStatistics(NamedTuple):
    """The `Counts` ``inside`` each community, with a leading axis of K, and ``between`` all."""

    inside: Counts
    between: Counts

    @classmethod
    def of(cls, inside: Counts, everywhere: Counts) -> "EdgeStatistics":
        rest = (whole - part.sum(0) for whole, part in zip(everywhere, inside, strict=True))
        return cls(inside, Counts(*(jnp.maximum(each, 0) for each in rest)))


class Potentials(NamedTuple):
    """The expected log likelihood of a pair with exposure x is ``−x · field`` without an edge, and
    ``log x + coupling − x · field`` with one."""

    coupling: Array
    field: Array


def sharing(pairs: Pairs, memberships: Array) -> tuple[Array, Array]:
    """For (N, K) memberships: the probability that both ends of an edge are in each community, as
    (edges, K), and the expected exposure inside each, as (K,)."""
    weighted = pairs.propensities[:, None] * memberships
    exposures = (weighted.sum(0) ** 2 - (weighted**2).sum(0)) / 2
    return memberships[pairs.ends[:, 0]] * memberships[pairs.ends[:, 1]], exposures
