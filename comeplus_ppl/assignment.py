"""What a fit and a prediction both tell of their nodes."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .sparse_rows import row_argmax, row_max


class Assignment:
    """Views of a sparse (nodes, communities) matrix of probabilities."""

    nodes: list[Hashable]
    sparse_memberships: csr_array

    @cached_property
    def labels(self) -> np.ndarray:
        """Each node's most probable community."""
        return row_argmax(self.sparse_memberships)

    @cached_property
    def confidence(self) -> np.ndarray:
        """The probability of that community."""
        return row_max(self.sparse_memberships)

    @property
    def memberships(self) -> np.ndarray:
        """The probability of each community, as (nodes, communities)."""
        return self.sparse_memberships.toarray()

    def to_frame(self) -> Any:
        """A DataFrame with the columns node, community and probability."""
        import pandas as pd

        nodes = pd.Series(self.nodes, dtype=object).infer_objects()
        return pd.DataFrame(
            {"node": nodes, "community": self.labels, "probability": self.confidence}
        )
