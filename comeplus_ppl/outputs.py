"""The outputs of a result. Each is imported on first use, for a quick start."""

import os
from collections.abc import Sequence
from typing import Any


class Outputs:
    """What a `Posterior` and a `Fit` both offer."""

    def table(self: Any) -> Any:
        """A DataFrame with each community's size, central members and nearest neighbour."""
        from .reporting.tables import community_table

        return community_table(self)

    def to_arviz(
        self: Any, var_names: Sequence[str] | None = None, draws: int | None = None, seed: int = 0
    ) -> Any:
        """The posterior as an ``InferenceData`` under ArviZ 0.23, and a ``DataTree`` under 1.x.

        Args:
            var_names: Those of the groups ``posterior`` and ``prior``; by default, as many as
                ArviZ will plot at once. The group ``parameters`` has every variable.
            draws: The most draws over all chains. By default all of a sampler's, or 1,000 from q,
                but fewer where memory requires.
            seed: For the draws from q, from the prior and of new data.
        """
        from .reporting.export import to_arviz

        return to_arviz(self, var_names, draws, seed)

    def annotate(self: Any, target: Any, key: str | None = None) -> None:
        """Write communities and confidence to a networkx or igraph graph, or to an AnnData."""
        from .reporting.objects import annotate

        annotate(self, target, key)

    def save(self: Any, path: str | os.PathLike) -> None:
        """Write one file that `load` reads back."""
        from .reporting.saving import save

        save(self, path)
