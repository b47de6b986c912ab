"""New nodes, placed by their edges while the fitted nodes stay as they are."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from .assignment import Assignment
from .embedding.smoothing import random_walk_matrix, rescale
from .graphs.graph import Graph
from .graphs.reading import read_new_edges
from .inference.data import spans
from .inference.posterior import Posterior
from .model.cells import renumber
from .sparse_rows import among, each_entry, normalised, row_argmax, thinned, with_data

NEGLIGIBLE = 1e-4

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
    posterior: Posterior,
    edges: Any,
    **options: Any,
) -> Prediction:
    """Spread embeddings and beliefs from the posterior's communities along the new edges.

    The other communities are small components. One that new edges tie to the rest of the graph
    would not be a community in a new fit, so its nodes only pass the beliefs on.
    """
    extension, n_old = read_new_edges(edges, graph.nodes, **options), graph.n_nodes
    n_anchors = posterior.n_communities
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

    if posterior.adjacency is None:  # the mixture decided alone, but new nodes have only edges
        posterior = replace(posterior, adjacency=among(graph.adjacency, labels < n_anchors))
    anchors = embeddings[fixed], memberships[fixed, :n_anchors]
    vectors, beliefs = _spread(links, _Placing.of(posterior, links), *anchors)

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


class _Placing(NamedTuple):
    """The fitted model, as it bears on some free nodes.

    Attributes:
        gains: (classes, communities) the odds that an edge gives its far end's community, less 1.
        kinds: (entries,) the class of each of the free nodes' edges.
        log_weights, costs: (communities,) what a node gains, and pays for each unit of propensity.
        propensities: (free nodes,).
    """

    gains: np.ndarray
    kinds: np.ndarray
    log_weights: np.ndarray
    costs: np.ndarray
    propensities: np.ndarray

    @classmethod
    def of(cls, posterior: Posterior, links: csr_array) -> "_Placing":
        evidence, order = posterior.evidence, posterior.components
        terms = evidence.terms_under(posterior.inference.edge_factors, order[posterior.labels])
        volumes = evidence.links.propensities @ posterior.sparse_memberships
        degrees = np.r_[np.diff(evidence.adjacency.indptr), np.diff(links.indptr)].astype(float)
        propensities = evidence.blocks.edges.propensities(degrees)
        old, new = np.split(propensities, [evidence.n_nodes])
        new = new * evidence.links.propensities.sum() / old.sum()  # on the fitted scale
        gains, kinds = np.expm1(terms.couplings[:, order]), evidence.model.kinds(links.data)
        return cls(gains, kinds, terms.log_weights[order], terms.fields[order] * volumes, new)

    def beliefs(self, links: csr_array, neighbours: csr_array) -> csr_array:
        """Each free node's memberships given its neighbours', or an empty row if none has any."""
        heard = neighbours[links.indices]
        odds = self.gains[each_entry(self.kinds, heard), heard.indices] * heard.data
        owners = csr_array((np.ones(links.nnz), np.arange(links.nnz), links.indptr))
        votes = owners @ with_data(heard, np.log1p(odds))
        is_reached, parts = owners @ np.diff(heard.indptr) > 0, []
        for rows, _ in spans(links.shape[0], 1024):
            logits = votes[rows].toarray() - self.propensities[rows, None] * self.costs
            shares = softmax(logits + self.log_weights, 1) * is_reached[rows, None]
            parts.append(thinned(csr_array(shares), NEGLIGIBLE * min(1, 100 / len(self.costs))))
        return normalised(vstack(parts, "csr"))


def _spread(
    links: csr_array, placing: _Placing, embeddings: np.ndarray, beliefs: csr_array
) -> tuple[np.ndarray, csr_array]:
    """Average vectors and pass beliefs until they reach no further node, and a little longer.

    The columns of ``links`` are the fixed nodes, whose embeddings and beliefs are given, and then
    the free nodes, which are its rows. A free node out of reach has an empty row of beliefs.
    """
    n_free, walk = links.shape[0], random_walk_matrix(links)
    vectors = np.zeros((n_free, embeddings.shape[1]), np.float32)
    found, n_reached = csr_array((n_free, beliefs.shape[1])), 0
    rounds_left = SETTLING_ROUNDS if len(embeddings) else 0
    while rounds_left:
        found = placing.beliefs(links, vstack([beliefs, found], "csr"))
        reached = np.flatnonzero(np.diff(found.indptr))
        vectors = walk @ np.vstack([embeddings, vectors])
        rounds_left, n_reached = rounds_left - (len(reached) == n_reached), len(reached)
    return vectors, found


def _sum_by(groups: np.ndarray, rows: np.ndarray, n_groups: int) -> np.ndarray:
    sums = np.zeros((n_groups, rows.shape[1]), rows.dtype)
    np.add.at(sums, groups, rows)
    return sums
