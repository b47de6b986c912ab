"""The blocks that generate a graph: whether a pair has an edge, and what the edge weighs."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from .blocks import Block, require_positive
from .factors import Dirichlet, Factors
from .pairs import EdgeStatistics, Potentials

if TYPE_CHECKING:
    from numpyro.distributions import Distribution

PairLikelihood = Callable[[Array], "Distribution"]
"""Maps the exposure of a pair to the distribution of its number of edges."""


class Edges(Block):
    """A likelihood for the edges, given the communities of their ends.

    ``sample`` returns two of `PairLikelihood`: for a pair inside each community, with a last batch
    axis of K, and for a pair between two. The log probability of no edge must be proportional to
    the exposure, as a Poisson's is. The absent edges then cost nothing to visit.

    A conjugate block's ``update`` is given `EdgeStatistics`.

    Attributes:
        embedding_weight: The power on the embedding's likelihood while the labels are inferred.
            The embedding is made from the edges, so counting both in full is overconfident. At 0
            its Gaussians describe the communities and do not move them.
    """

    _: KW_ONLY
    embedding_weight: float = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.embedding_weight, int | float) and not 0 <= self.embedding_weight <= 1:
            raise ValueError(f"embedding_weight is {self.embedding_weight}; give 0 to 1")

    def scaled_to(self, degrees: np.ndarray) -> Self:
        """A copy in which every prior left open is set from the nodes' numbers of neighbours."""
        return self

    def propensities(self, degrees: np.ndarray) -> np.ndarray:
        """θ_i. By default d_i / √2m, so that an exposure is the edges expected by chance."""
        return degrees / np.sqrt(degrees.sum())

    def potentials(self, q: Factors) -> tuple[Potentials, Potentials]:
        """The expected log likelihood inside each community, as (K,) or scalars, and between."""
        raise NotImplementedError


class EdgeWeights(Block):
    """Weights as evidence of their own: an edge's weight falls in one of a few classes, whose
    shares differ inside and between communities.

    The classes are quantiles, so only the order of the weights matters, and no tail is too heavy.

    Attributes:
        classes: The most classes. Equal weights share one; 1 ignores the weights.
        strength: The prior is worth this many edges of each class.
        cuts: The weights above which each further class begins; by default from the data.
    """

    classes: int = 4
    strength: float = 1.0
    cuts: Any = None

    shared = ("inside_weight_shares", "between_weight_shares")

    def __post_init__(self) -> None:
        if not (isinstance(self.classes, int) and 1 <= self.classes <= 100):
            raise ValueError(f"classes is {self.classes!r}; give an int from 1 to 100")
        require_positive(strength=self.strength)

    def scaled_to(self, weights: np.ndarray) -> Self:
        """Cut between distinct weights, as near to each quantile as ties allow."""
        cuts = self.cuts
        if cuts is None:
            values, counts = np.unique(weights, return_counts=True)
            below, quantiles = counts.cumsum()[:-1] / len(weights), np.arange(1, self.classes)
            places = [np.abs(below - k / self.classes).argmin() for k in quantiles if len(below)]
            cuts = (values[:-1] / 2 + values[1:] / 2)[np.unique(places).astype(int)]
        return self.replace(cuts=np.asarray(cuts, float), classes=len(cuts) + 1)

    def kinds(self, weights: np.ndarray) -> np.ndarray:
        """The class of each weight."""
        return np.searchsorted(self.cuts, weights).astype(np.int8)

    def priors(self) -> list[str]:
        return [f"{site} ~ Dirichlet(strength)" for site in self.shared]

    def sample(self, truncation: int) -> tuple["Distribution", ...]:
        import numpyro
        import numpyro.distributions as dist

        prior = dist.Dirichlet(self.strength * jnp.ones(self.classes))
        return tuple(dist.Categorical(numpyro.sample(site, prior)) for site in self.shared)

    def factors(self, truncation: int) -> Factors:
        return dict.fromkeys(self.shared, Dirichlet(self.strength * jnp.ones(self.classes)))

    def update(self, site: str, q: Factors, statistics: EdgeStatistics) -> Dirichlet:
        is_inside = site == self.shared[0]
        counts = statistics.inside.kinds.sum(0) if is_inside else statistics.between.kinds
        return Dirichlet(self.strength + counts)

    def couplings(self, q: Factors) -> tuple[Array, ...]:
        """E log p(class) inside communities and between them."""
        return tuple(q[site].mean_log for site in self.shared)
