"""The two results, with their outputs. Each output is imported on first use, for a quick start."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from .communities.result import FittedGraph
from .inference import questions
from .inference.posterior import FittedMixture

Result = TypeVar("Result")


def promoted(kind: type[Result], bare: Any, **changes: Any) -> Result:
    """The same result, as an instance of the subclass that has the outputs."""
    return kind(**{field.name: getattr(bare, field.name) for field in fields(bare)} | changes)


class _Outputs:
    """What both results offer."""

    def table(self: Any) -> Any:
        """A DataFrame with each community's size, central members and nearest neighbour."""
        from .reporting.tables import community_table

        return community_table(self)

    def to_arviz(
        self: Any, var_names: Sequence[str] | None = None, draws: int | None = None, seed: int = 0
    ) -> Any:
        """The mixture as an ``InferenceData`` under ArviZ 0.23, and a ``DataTree`` under 1.x.

        Args:
            var_names: Those of the groups ``posterior`` and ``prior``; by default, as many as
                ArviZ will plot at once. The group ``parameters`` has every variable.
            draws: The most draws over all chains. By default all of a sampler's, or 1,000 from q,
                but fewer where memory requires.
            seed: For the draws from q, from the prior and of new data.
        """
        from .reporting.export import to_arviz
        from .reporting.results import posterior_of

        return to_arviz(posterior_of(self), var_names, draws, seed)

    def annotate(self, target: Any, key: str | None = None) -> None:
        """Write communities and confidence to a networkx or igraph graph, or to an AnnData."""
        from .reporting.objects import annotate

        annotate(self, target, key)

    def save(self: Any, path: str | os.PathLike) -> None:
        """Write one file that `load` reads back."""
        from .reporting.saving import save

        save(self, path)


class Posterior(FittedMixture, _Outputs):
    """A fitted mixture, whichever method found it. Community 0 is the largest."""

    def k_distribution(self) -> Any:
        """The probability of each number of components that hold at least one point."""
        import pandas as pd

        occupied = (questions.component_sizes(self) > 0).sum(2).ravel()
        shares = pd.Series(occupied, name="n_communities").value_counts(normalize=True)
        return shares.sort_index().rename("probability")

    def same_community(self, a: Hashable, b: Hashable) -> float:
        """The probability that two nodes, given by id, share a community."""
        return questions.same_community(self, a, b)

    def size_intervals(self, prob: float = 0.9) -> Any:
        """Each community's ``size`` by its labels, and credible bounds ``low`` and ``high``."""
        import pandas as pd

        low, high = questions.size_intervals(self, prob)
        table = pd.DataFrame({"size": np.bincount(self.labels), "low": low, "high": high})
        return table.rename_axis("community")

    def distances(self) -> Any:
        """The 2-Wasserstein distance between each two communities' Gaussians."""
        import pandas as pd

        table = pd.DataFrame(questions.distances(self))
        return table.rename_axis(index="community", columns="other")


@dataclass(frozen=True, eq=False, repr=False)
class Fit(FittedGraph, _Outputs):
    __doc__ = FittedGraph.__doc__

    posterior: Posterior

    def __post_init__(self) -> None:
        if not isinstance(self.posterior, Posterior):
            object.__setattr__(self, "posterior", promoted(Posterior, self.posterior))

    def embedding_frame(self) -> Any:
        """The embeddings as a DataFrame, indexed by node."""
        from .reporting.objects import embedding_frame

        return embedding_frame(self)

    def __repr__(self) -> str:
        from .reporting.summary import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from .reporting.summary import as_html

        return as_html(self)
