"""The parts of a graph between which no evidence runs."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...model.cells import renumber


def observed_rows(model: Any, n_nodes: int) -> np.ndarray:
    """Whether each node has a value in some observation."""
    known = (np.isfinite(b.values).reshape(n_nodes, -1).any(1) for b in model.observations)
    return np.any([np.zeros(n_nodes, bool), *known], axis=0)


def regions_of(adjacency: sparse.csr_array, observed: np.ndarray) -> np.ndarray:
    """Each node's connected component. Those that hold an ``observed`` node count as one."""
    # The matrix is symmetric, so its strong components are the same and need no transpose.
    components = connected_components(adjacency, connection="strong")[1]
    return renumber(np.where(np.isin(components, components[observed]), -1, components))
