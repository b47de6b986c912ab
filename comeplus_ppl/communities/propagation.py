"""Memberships from the edges: belief propagation in the planted partition.

The messages are those of Decelle, Krzakala, Moore and Zdeborová (Phys. Rev. E 84, 066106, 2011),
with the rates re-estimated after each round.

A neighbour's message raises only the communities that it names, so messages and beliefs are sparse
matrices. What they leave out is spread too thinly to matter on an edge, but counts in every
normaliser. The cost follows the edges and the uncertainty, not the number of communities.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..graphs.scores import Quotient, indicator
from .planted import Rates
from .sparse import each_entry, row_argmax, row_max, row_sums, thinned, with_data

SMALLEST_MESSAGE = 0.04
"""A belief below this is left out of the messages."""


class Edges(NamedTuple):
    """A graph as the planted partition sees it. Entry e of row i is the edge into node i.

    Attributes:
        adjacency: (nodes, nodes) how many unit edges each edge is worth.
        degrees: (nodes,) its row sums.
        receivers: (entries,) the row of each entry.
        reverse: (entries,) the entry of the same edge in the other direction.
        collect: (nodes, entries) sums over each node's entries.
    """

    adjacency: csr_array
    degrees: np.ndarray
    receivers: np.ndarray
    reverse: np.ndarray
    collect: csr_array

    @classmethod
    def of(cls, adjacency: csr_array) -> "Edges":
        adjacency = with_data(adjacency, worth(adjacency.data, adjacency.data))
        n, entries = adjacency.shape[0], np.arange(adjacency.nnz, dtype=np.int32)
        return cls(
            adjacency,
            row_sums(adjacency).astype(np.float64),
            each_entry(np.arange(n, dtype=np.int32), adjacency),
            with_data(adjacency, entries).T.tocsr().data,
            collector(adjacency),
        )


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


class Beliefs(NamedTuple):
    """The outcome of belief propagation.

    Attributes:
        probabilities: (nodes, communities) sparse. A row sums to less than 1 by the probability
            of the communities that it does not name.
        messages: (entries, communities) what came in along each edge.
        rates: The fitted planted partition.
        log_evidence: Bethe's estimate of the log likelihood of the graph, with memberships summed
            out, over that of one community.
    """

    probabilities: csr_array
    messages: csr_array
    rates: Rates
    log_evidence: float

    @property
    def labels(self) -> np.ndarray:
        return row_argmax(self.probabilities)


def propagate(
    edges: Edges, labels: np.ndarray, rounds: int, support: csr_array | None = None
) -> Beliefs:
    """Refine a partition for at most ``rounds`` rounds, or until the beliefs settle.

    Args:
        edges: The graph.
        labels: (nodes,) the starting partition, with every label in use.
        rounds: The most rounds to run.
        support: (nodes, communities) non-negative log likelihood ratios from other sources.
    """
    adjacency, degrees = edges.adjacency, edges.degrees
    rates = Rates.of(Quotient.of(adjacency, labels))
    beliefs = indicator(labels) * np.float32(0.9)
    messages = beliefs[adjacency.indices]
    # A trace of support for the starting label, so that every node names some community.
    support = beliefs * np.float32(1e-6) + (0 if support is None else support)
    for remaining in reversed(range(rounds)):
        gains = edge_gains(messages, adjacency.data, rates)
        votes = edges.collect @ with_data(gains, np.log1p(gains.data)) + support
        updated, log_normalisers = node_beliefs(votes, degrees, rates)
        previous, beliefs = beliefs, thinned(updated, SMALLEST_MESSAGE)

        # The message back along an edge is the belief without what came in along that edge.
        at_edges = beliefs[edges.receivers]
        due = at_edges.multiply(with_data(gains, gains.data / (1 + gains.data)))
        counted = _expected_counts(edges, updated, due, rates)
        if remaining == 0 or abs(beliefs - previous).sum() < 0.004 * len(labels):
            break
        cavities = at_edges - due
        cavities.data /= each_entry(_cavity_mass(edges, beliefs, cavities), cavities)
        messages, rates = cavities[edges.reverse], counted

    edge_terms = np.log1p(row_sums(gains.multiply(messages[edges.reverse]))).sum(dtype=np.float64)
    log_evidence = log_normalisers.sum() - edge_terms / 2 + _absent_edges(rates, counted)
    return Beliefs(updated, messages, counted, log_evidence + counted.simple_graph_term())


def edge_gains(messages: csr_array, counts: np.ndarray, rates: Rates) -> csr_array:
    """For each edge and community k, find ((ω_k / ω_out)^count − 1) · message_k.

    One plus this is the factor by which the edge favours k at its receiving end.
    """
    exponents = rates.log_ratios.astype(np.float32)[messages.indices] * each_entry(counts, messages)
    return with_data(messages, np.expm1(np.minimum(exponents, 15)) * messages.data)


def node_beliefs(
    votes: csr_array, degrees: np.ndarray, rates: Rates
) -> tuple[csr_array, np.ndarray]:
    """Normalise size_k · exp(votes_ik − degree_i · cost_k); also give the log normalisers."""
    votes.sort_indices()
    log_shares, costs = np.log(rates.sizes / rates.sizes.sum() + 1e-12), rates.costs
    logits = votes.data + log_shares[votes.indices]
    logits -= each_entry(degrees, votes) * costs[votes.indices]

    # The sum over all communities without any votes is smooth in the degree, so interpolate it.
    grid = np.geomspace(1e-3, degrees.max() + 1, 64)
    unvoted = np.logaddexp.reduce(log_shares - grid[:, None] * costs, axis=1)
    unvoted = np.interp(degrees, grid, unvoted)

    peaks = np.maximum(row_max(with_data(votes, logits)), unvoted)
    odds = np.exp((logits - each_entry(peaks, votes)).astype(np.float32))
    added = row_sums(with_data(votes, odds * -np.expm1(-votes.data)))
    totals = np.maximum(added + np.exp(unvoted - peaks), row_sums(with_data(votes, odds)))
    odds /= each_entry(totals.astype(np.float32), votes)
    return with_data(votes, odds), peaks + np.log(totals)


def _cavity_mass(edges: Edges, beliefs: csr_array, cavities: csr_array) -> np.ndarray:
    unnamed = np.maximum(1 - row_sums(beliefs), 1e-7)
    return row_sums(cavities) + unnamed[edges.receivers]


def _expected_counts(edges: Edges, beliefs: csr_array, due: csr_array, rates: Rates) -> Rates:
    """Re-estimate the rates. ``due`` is the part of a belief that one edge is responsible for."""
    inside = edges.adjacency.data @ due / -np.expm1(-rates.log_ratios)
    beliefs = beliefs.astype(np.float64)
    unnamed = np.maximum(1 - row_sums(beliefs), 0)
    shares = rates.sizes / rates.sizes.sum()
    volumes = edges.degrees @ beliefs + edges.degrees @ unnamed * shares
    sizes = beliefs.sum(axis=0) + unnamed.sum() * shares
    return Rates(np.minimum(inside, volumes), volumes, sizes)


def _absent_edges(rates: Rates, counted: Rates) -> float:
    """The terms of the evidence that ω_out and the pairs without an edge contribute."""
    expected = rates.outside * np.expm1(rates.log_ratios) @ counted.chance
    return rates.outside_term() + rates.costs @ counted.volumes - expected / 2
