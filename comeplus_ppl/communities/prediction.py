"""New nodes, placed by their edges while the fitted nodes stay as they are."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from scipy.sparse.csgraph import connected_components

from ..embedding.smoothing import random_walk_matrix, rescale
from ..graphs.graph import Graph
from ..graphs.reading import read_new_edges
from ..graphs.scores import Quotient, indicator, renumber
from .assignment import Assignment
from .memberships import completed
from .propagation import Rates, collector, edge_gains, node_beliefs, worth
from .sparse import normalised, row_argmax, with_data

SETTLING_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Prediction(Assignment):
    """The embeddings and memberships of new nodes, in the order of ``nodes``.

    Communities keep the fit's numbers. New nodes with no path to a fitted node have zero
    embeddings, and each connected group of them is a new community, numbered after the fit's.
    """

    nodes: list[Hashable]
    embeddings: np.ndarray
    sparse_memberships: csr_array


def predict(
    graph: Graph, embeddings: np.ndarray, memberships: csr_array, edges: Any, **options: Any
) -> Prediction:
    """Spread embeddings and beliefs from the fitted nodes along the new edges."""
    extension, n_old = read_new_edges(edges, graph.nodes, **options), graph.n_nodes
    if extension.n_nodes == n_old:
        raise ValueError("these edges name no new node; to add edges among old nodes, fit again")
    links = extension.adjacency[n_old:]
    old = np.unique(links.indices[links.indices < n_old])
    links = hstack([links[:, old], links[:, n_old:]], format="csr")

    weights = graph.adjacency.data
    counted = with_data(graph.adjacency, worth(weights, weights))
    rates = Rates.of(Quotient.of(counted, row_argmax(memberships)))
    counts, collect, walk = worth(links.data, weights), collector(links), random_walk_matrix(links)

    n_new, n_communities = links.shape[0], memberships.shape[1]
    vectors = np.zeros((n_new, embeddings.shape[1]), np.float32)
    beliefs, reached = csr_array((n_new, n_communities)), np.zeros(0, int)
    rounds_left = SETTLING_ROUNDS if len(old) else 0
    while rounds_left:
        messages = vstack([memberships[old], beliefs], format="csr")[links.indices]
        gains = edge_gains(messages, counts, rates)
        votes = collect @ with_data(gains, np.log1p(gains.data))
        before, reached = reached, np.flatnonzero(np.diff(votes.indptr))
        named, _ = node_beliefs(votes[reached], (collect @ counts)[reached], rates)
        beliefs = _rows_at(normalised(named), reached, n_new)
        vectors = walk @ np.vstack([embeddings[old], vectors])
        rounds_left -= len(reached) == len(before)

    apart = np.setdiff1d(np.arange(n_new), reached)
    parts = [_rows_at(completed(named, rates.sizes), reached, n_new) if len(old) else beliefs]
    if len(apart):
        groups = connected_components(links[:, len(old) :], directed=False)[1]
        parts.append(_rows_at(indicator(renumber(groups[apart])), apart, n_new))
    lengths = np.linalg.norm(embeddings[old], axis=1)
    vectors = rescale(vectors, lengths.mean() if len(old) else 0)
    return Prediction(extension.nodes[n_old:], vectors, normalised(hstack(parts, format="csr")))


def _rows_at(matrix: csr_array, rows: np.ndarray, n_rows: int) -> csr_array:
    """Place the matrix's rows among empty ones."""
    entries = matrix.tocoo()
    return csr_array((entries.data, (rows[entries.row], entries.col)), (n_rows, matrix.shape[1]))
