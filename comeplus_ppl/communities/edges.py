"""A graph's edges, laid out for passing messages along them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..sparse_rows import each_entry, row_sums, with_data


class Band(NamedTuple):
    """Consecutive nodes and the edges at them: one thread's share of a round.

    Attributes:
        nodes: Which rows of the adjacency matrix.
        entries: Which of its stored entries. Each is one end of an edge.
        counts: (entries,) how many unit edges each is worth.
        degrees: (nodes,) their sums.
        owners: (entries,) the node of each, counted from the band's first.
        reverse: (entries,) the entry at the edge's other end, counted over the whole graph.
        collect: (nodes, entries) sums over each node's entries.
    """

    nodes: slice
    entries: slice
    counts: np.ndarray
    degrees: np.ndarray
    owners: np.ndarray
    reverse: np.ndarray
    collect: csr_array


class Edges(NamedTuple):
    """The adjacency matrix in unit edges, and its bands."""

    adjacency: csr_array
    bands: list[Band]

    @classmethod
    def of(cls, adjacency: csr_array) -> "Edges":
        adjacency = with_data(adjacency, worth(adjacency.data, adjacency.data))
        # However light a node's edges are, together they tell as much as one edge.
        floors = np.minimum(row_sums(adjacency), 1)
        adjacency.data /= np.minimum(each_entry(floors, adjacency), floors[adjacency.indices])
        reverse = with_data(adjacency, np.arange(adjacency.nnz, dtype=np.int32)).T.tocsr().data
        # Each band has a fixed overhead, and a large one leaves the cache. Half work at a time.
        n_bands = 4 * max(min(adjacency.nnz // 80_000, 2), adjacency.nnz // 800_000) or 2
        cuts = np.searchsorted(adjacency.indptr, np.linspace(0, adjacency.nnz, n_bands + 1))
        bands = []
        for first, last in pairwise(np.unique(cuts)):
            rows, entries = adjacency[first:last], slice(*adjacency.indptr[[first, last]])
            owners = each_entry(np.arange(last - first, dtype=np.int32), rows)
            own = adjacency.data[entries], row_sums(rows).astype(np.float64), owners
            bands.append(Band(slice(first, last), entries, *own, reverse[entries], collector(rows)))
        return cls(adjacency, bands)


def collector(adjacency: csr_array) -> csr_array:
    """The (rows, entries) matrix that sums over each row's entries."""
    entries = np.arange(adjacency.nnz, dtype=adjacency.indptr.dtype)
    ones = np.ones(adjacency.nnz, np.float32)
    return csr_array((ones, entries, adjacency.indptr), shape=(adjacency.shape[0], adjacency.nnz))


def worth(weights: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Convert weights to counts of edges, on the scale of a graph's ``reference`` weights.

    The logarithm keeps a few heavy edges from outvoting the rest. The last factor makes the mean
    square equal the mean, as a sparse Poisson count's does, so that the spread of the weights is
    not taken for structure. Equal weights are each worth one edge.
    """
    unit = reference.mean()
    damped = np.log1p(reference / unit)
    counts = np.log1p(weights / unit) * (damped.sum() / (damped @ damped))
    return np.maximum(counts, 1e-6).astype(np.float32)
