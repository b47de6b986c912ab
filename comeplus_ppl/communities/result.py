"""The result of a graph fit."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ..graphs.graph import Graph
from ..graphs.scores import Quotient
from ..inference.driver import default_method
from ..inference.method import Method
from ..inference.posterior import FittedMixture
from ..inference.start import reserved
from ..sparse_rows import thinned
from ..threads import one_blas_thread
from .assignment import Assignment
from .components import Components
from .detection import requested_count, take_rung
from .gaussians import infer_gaussians, widened
from .ladder import Ladder
from .prediction import Prediction, predict
from .settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class FittedGraph(Assignment):
    """A graph's embeddings and communities. Every array follows the order of ``nodes``.

    Attributes:
        graph: What was read.
        settings: The settings of the fit.
        seed: Its seed.
        embeddings: (nodes, dimensions). An isolated node's is zero.
        axes: (dimensions, axes) the principal axes in which the mixture sees the embeddings.
        sparse_memberships: `memberships` as a sparse array, for when there are many communities.
        ladder: The partitions from fine to coarse; `at` takes another.
        posterior: The mixture over ``embeddings @ axes``. Its communities and memberships are the
            fit's, less the small connected components, which are numbered last.
    """

    graph: Graph
    settings: Settings
    seed: int
    embeddings: np.ndarray
    axes: np.ndarray
    sparse_memberships: csr_array
    ladder: Ladder
    posterior: FittedMixture

    @property
    def nodes(self) -> list[Hashable]:  # type: ignore[override]
        """The user's own ids."""
        return self.graph.nodes

    @property
    def n_communities(self) -> int:
        return self.sparse_memberships.shape[1]

    @property
    def communities(self) -> list[set[Hashable]]:
        """The nodes of each community, the largest first."""
        found: list[set[Hashable]] = [set() for _ in range(self.n_communities)]
        for node, label in zip(self.nodes, self.labels.tolist(), strict=True):
            found[label].add(node)
        return found

    def overlapping(self, threshold: float = 0.2) -> list[set[Hashable]]:
        """`communities`, each with the other nodes whose membership reaches ``threshold``."""
        if not 0 < threshold <= 1:
            raise ValueError(f"threshold is {threshold}; give a probability above 0")
        found = self.communities
        for row, label in zip(*thinned(self.sparse_memberships, threshold).nonzero(), strict=True):
            found[label].add(self.nodes[row])
        return found

    @cached_property
    def quotient(self) -> Quotient:
        """The edge weight between each pair of communities, and their sizes."""
        return Quotient.of(self.graph.adjacency, self.labels)

    @property
    def modularity(self) -> float:
        return self.quotient.modularity()

    @property
    def conductance(self) -> np.ndarray:
        """Each community's conductance."""
        return self.quotient.conductance()

    @one_blas_thread()
    def at(self, n_communities: int, method: Method | None = None, progress: bool = True) -> Self:
        """The fit with exactly this many communities, from the same embeddings and ladder."""
        is_same, memberships = n_communities == self.n_communities, self.sparse_memberships
        if is_same and method is None:
            return self
        components, points = Components.of(self.graph.adjacency), self.embeddings @ self.axes
        model = widened(self.posterior.model, self.labels < self.posterior.n_communities)
        if not is_same:
            if reserved(model):
                raise ValueError("known labels set this fit's communities; fit again without them")
            count = requested_count(n_communities, model, components)
            memberships = take_rung(components, points, self.ladder, model, count, self.seed)
        given = self.graph, components, memberships, model, method or default_method(model)
        _, posterior = infer_gaussians(points, *given, self.seed, progress)
        return replace(self, sparse_memberships=memberships, posterior=posterior)

    def predict(self, edges: Any, **options: Any) -> Prediction:
        """Place new nodes from their edges, which come as for `read_graph`. Old nodes stay."""
        if not self.graph.reading.weighted:
            options.setdefault("weight", False)
        fitted = self.graph, self.embeddings, self.sparse_memberships, self.posterior.n_communities
        return predict(*fitted, edges, **options)
