"""New nodes, placed by their edges while the fitted nodes stay as they are."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from ..embedding.smoothing import random_walk_matrix, rescale
from ..graphs.graph import Graph
from ..graphs.reading import read_new_edges
from ..graphs.scores import Quotient
from ..model.cells import renumber
from ..sparse_rows import each_entry, row_argmax, row_sums, with_data
from .assignment import Assignment
from .edges import collector, worth
from .memberships import completed, runners_up
from .planted import Rates
from .propagation import edge_gains, node_beliefs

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
    graph: Graph,
    embeddings: np.ndarray,
    memberships: csr_array,
    n_anchors: int,
    edges: Any,
    **options: Any,
) -> Prediction:
    """Spread embeddings and beliefs from the first ``n_anchors`` communities along the new edges.

    The other communities are small components. One that new edges tie to the rest of the graph
    would not be a community in a new fit, so its nodes only pass the beliefs on.
    """
    extension, n_old = read_new_edges(edges, graph.nodes, **options), graph.n_nodes
    n_new, labels = extension.n_nodes - n_old, row_argmax(memberships)
    if n_new == 0:
        raise ValueError("these edges name no new node; to add edges among old nodes, fit again")
    touched = labels[np.diff(extension.adjacency.indptr[: n_old + 1]) > 0]
    loose = np.flatnonzero(np.isin(labels, touched[touched >= n_anchors]))
    free = np.concatenate([np.arange(n_old, n_old + n_new), loose])
    old_links = graph.adjacency[loose]
    old_links.resize(len(loose), extension.n_nodes)
    links = vstack([extension.adjacency[n_old:], extension.adjacency[loose] + old_links], "csr")
    fixed = np.setdiff1d(links.indices, free)
    links = links[:, np.concatenate([fixed, free])]

    weights = graph.adjacency.data
    between, sizes = Quotient.of(with_data(graph.adjacency, worth(weights, weights)), labels)
    quotient = Quotient(between[:n_anchors, :n_anchors], sizes[:n_anchors])
    counts = worth(links.data, weights)
    counts /= each_entry(np.minimum(row_sums(with_data(links, counts)), 1), links)
    anchors = embeddings[fixed], memberships[fixed, :n_anchors]
    vectors, beliefs = _spread(links, counts, quotient, *anchors)

    # A group out of the anchors' reach joins the largest small component in it, or stands alone.
    apart = np.flatnonzero(np.diff(beliefs.indptr)[:n_new] == 0)
    n_groups, groups = connected_components(links[:, len(fixed) :], directed=False)
    homes = memberships.shape[1] + np.arange(n_groups)
    np.minimum.at(homes, groups[n_new:], labels[loose])
    vectors[apart] = _sum_by(groups[n_new:], embeddings[loose], n_groups)[groups[apart]]
    homes, unseen = homes[groups[apart]], homes[groups[apart]] >= memberships.shape[1]
    homes[unseen] = memberships.shape[1] + renumber(homes[unseen])
    shape = n_new, max(memberships.shape[1], homes.max(initial=0) + 1)
    beliefs.resize(shape)
    beliefs += csr_array((np.ones(len(apart)), (apart, homes)), shape)

    length = np.linalg.norm(embeddings[np.flatnonzero(labels == 0)[:100]], axis=1).mean()
    return Prediction(extension.nodes[n_old:], rescale(vectors[:n_new], length), beliefs)


def _spread(
    links: csr_array,
    counts: np.ndarray,
    quotient: Quotient,
    embeddings: np.ndarray,
    beliefs: csr_array,
) -> tuple[np.ndarray, csr_array]:
    """Average vectors and pass beliefs until they reach no further node, and a little longer.

    The columns of ``links`` are the fixed nodes, whose embeddings and beliefs are given, and then
    the free nodes, which are its rows. A free node out of reach has an empty row of beliefs.
    """
    n_free, collect, walk = links.shape[0], collector(links), random_walk_matrix(links)
    rates, alternatives = Rates.of(quotient), runners_up(quotient)
    vectors = np.zeros((n_free, embeddings.shape[1]), np.float32)
    found, n_reached = csr_array((n_free, beliefs.shape[1])), 0
    rounds_left = SETTLING_ROUNDS if len(embeddings) else 0
    while rounds_left:
        messages = vstack([beliefs, found], "csr")
        gains = edge_gains(messages[links.indices], counts, rates)
        votes = collect @ with_data(gains, np.log1p(gains.data))
        reached = np.flatnonzero(np.diff(votes.indptr))
        named, _ = node_beliefs(votes[reached], (collect @ counts)[reached], rates)
        found = _rows_at(completed(named, alternatives), reached, n_free)
        vectors = walk @ np.vstack([embeddings, vectors])
        rounds_left, n_reached = rounds_left - (len(reached) == n_reached), len(reached)
    return vectors, found


def _sum_by(groups: np.ndarray, rows: np.ndarray, n_groups: int) -> np.ndarray:
    sums = np.zeros((n_groups, rows.shape[1]), rows.dtype)
    np.add.at(sums, groups, rows)
    return sums


def _rows_at(matrix: csr_array, rows: np.ndarray, n_rows: int) -> csr_array:
    """Place the matrix's rows among empty ones."""
    entries = matrix.tocoo()
    return csr_array((entries.data, (rows[entries.row], entries.col)), (n_rows, matrix.shape[1]))
