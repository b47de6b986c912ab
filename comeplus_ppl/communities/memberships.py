"""From a rung of the ladder to each node's final probabilities."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..graphs.scores import Quotient, indicator
from ..inference.start import known_codes
from ..model.cells import renumber
from ..sparse_rows import each_entry, normalised, row_argmax, row_max, row_sums, thinned, with_data
from .clustering import groups_after, reassign
from .components import Components
from .edges import Edges
from .gaussians import restricted
from .observed import attribute_support, seeded
from .propagation import Effort, propagate
from .regularity import sharpened

EFFORT = Effort(25)
CERTAIN = np.float32(1e4)
"""The support, in nats, that a known label gives its community."""

RUNNERS_UP = 8
"""Probability that the beliefs leave unnamed goes to this many other communities."""

NEGLIGIBLE = 1e-4


def memberships_from(
    components: Components,
    points: np.ndarray,
    labels: np.ndarray,
    finest: np.ndarray,
    model: Any,
    seed: int,
) -> csr_array:
    """Refine a partition into sparse (nodes, communities) probabilities, the largest first.

    Args:
        components: The graph.
        points: The embedding, as the mixture sees it.
        labels: The partition.
        finest: The ladder's finest partition, which the edges have refined already.
        model: For its known labels and attributes.
        seed: For fitting attributes that have no exact updates.
    """
    known = known_codes(model, len(labels))
    divisions = []
    for part in components.parts:
        start = renumber(labels[part.nodes])
        if start.max() + 1 != len(np.unique(finest[part.nodes])):
            start = reassign(points[part.nodes], start, 10)
        if known[part.nodes].max() >= 0:
            start = seeded(points[part.nodes], start, known[part.nodes])
        division = _refine(part.edges, start, known[part.nodes], None)
        support = attribute_support(restricted(model, part.nodes), division, seed)
        if support is not None:
            division = _refine(part.edges, row_argmax(division), known[part.nodes], support)
        divisions.append(division)
    return assembled(components, points, divisions, known)


def assembled(
    components: Components, points: np.ndarray, divisions: list[csr_array], known: np.ndarray
) -> csr_array:
    """Join the parts' memberships, with one community for each known label in all components."""
    if known.max() < 0:
        return components.assemble(divisions)
    # A small component is one community, unless it holds several labels.
    pieces = components.labels.copy()
    small = (known >= 0) & ~components.divided
    holders = np.unique(np.column_stack([pieces[small], known[small]]), axis=0)[:, 0]
    for component in np.flatnonzero(np.bincount(holders) > 1):
        nodes = np.flatnonzero(components.labels == component)
        pieces[nodes] = pieces.max() + 1 + seeded(points[nodes], np.zeros_like(nodes), known[nodes])
    memberships = components._replace(labels=pieces).assemble(divisions)
    return components.tidy(_unite(memberships, known))


def _refine(
    edges: Edges, start: np.ndarray, known: np.ndarray, support: csr_array | None
) -> csr_array:
    loyalty, quotient = np.zeros(start.max() + 1, np.float32), Quotient.of(edges.adjacency, start)
    alternatives, modularity = runners_up(quotient), quotient.modularity()
    # A community that the edges would dissolve holds its members ever harder, until it stays.
    for _ in range(20):
        bonus = with_data(indicator(start), np.where(known >= 0, CERTAIN, loyalty[start]))
        beliefs = propagate(edges, start, EFFORT, bonus if support is None else bonus + support)
        memberships = completed(sharpened(edges, beliefs), alternatives)
        labels = row_argmax(memberships)
        kept = Quotient.of(edges.adjacency, labels).modularity()
        has_collapsed = modularity > 0 and kept < modularity / 4 - 1e-3
        lost = (np.bincount(labels, minlength=len(loyalty)) == 0) | has_collapsed
        if not lost.any():
            break
        loyalty[lost] = 2 * loyalty[lost] + 0.5
    return memberships


def runners_up(quotient: Quotient) -> csr_array:
    """For each community, how its edges are shared among those that it is most linked to."""
    links = quotient.links.tocoo()
    order = np.lexsort((-links.data, links.row == links.col, links.row))
    rank = np.arange(len(order)) - quotient.links.indptr[links.row[order]]
    kept = order[(rank < RUNNERS_UP) & (links.row != links.col)[order]]
    return normalised(
        csr_array((links.data[kept], (links.row[kept], links.col[kept])), links.shape)
    )


def completed(named: csr_array, alternatives: csr_array) -> csr_array:
    """Hand the probability that no neighbour named to the `runners_up` of the best community."""
    unnamed = 1 - row_sums(named)
    best = with_data(indicator(row_argmax(named)), unnamed)
    best.resize(named.shape)
    total = (named + thinned(best, NEGLIGIBLE) @ alternatives).sorted_indices()
    total.data += 1e-9 * total.indices / total.shape[1]  # no ties, so renumbering moves no label
    return normalised(thinned(total, NEGLIGIBLE * each_entry(row_max(total), total)))


def _unite(memberships: csr_array, known: np.ndarray) -> csr_array:
    """Make one community of all the nodes that share a known label, in whatever component."""
    given = np.flatnonzero(known >= 0)
    holders, labels = row_argmax(memberships[given]), renumber(known[given])
    anchors = holders[np.unique(labels, return_index=True)[1]]
    pairs = np.column_stack([anchors[labels], holders])
    return memberships @ indicator(groups_after(pairs, memberships.shape[1]))
