"""Memberships from the edges: belief propagation in the planted partition.

The messages are those of Decelle, Krzakala, Moore and Zdeborová (Phys. Rev. E 84, 066106, 2011),
with the rates re-estimated after each round.

A neighbour's message raises only the communities that it names, so messages and beliefs are sparse
matrices. What they leave out is spread too thinly to matter on an edge, but counts in every
normaliser. The cost follows the edges and the uncertainty, not the number of communities.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..graphs.scores import Quotient, indicator
from ..sparse_rows import each_entry, row_argmax, row_max, row_sums, thinned, with_data
from ..threads import in_threads
from .edges import Band, Edges
from .planted import Rates

SETTLED = 0.015
"""Propagation stops when a node's beliefs change by less than this on average in a round."""


class Effort(NamedTuple):
    """How far propagation goes.

    Attributes:
        rounds: The most rounds to run.
        smallest: A belief below this is left out of the messages. That understates the evidence
            for many faint communities, but bounds the length of a message.
    """

    rounds: int
    smallest: float = 0.04


class Beliefs(NamedTuple):
    """The outcome of belief propagation.

    Attributes:
        probabilities: (nodes, communities) sparse. A row sums to less than 1 by the probability
            of the communities that it does not name.
        messages: (entries, communities) what each node sent along each of its edges.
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


class _Reply(NamedTuple):
    """A band's beliefs and new messages, with its share of the counts and of the evidence."""

    probabilities: csr_array
    messages: csr_array
    counts: Rates
    log_normaliser: float


def propagate(
    edges: Edges, labels: np.ndarray, effort: Effort, support: csr_array | None = None
) -> Beliefs:
    """Refine a partition until the beliefs settle, or the effort is spent.

    Args:
        edges: The graph.
        labels: (nodes,) the starting partition, with every label in use.
        effort: The limits.
        support: (nodes, communities) non-negative log likelihood ratios from other sources.
    """
    rates = Rates.of(Quotient.of(edges.adjacency, labels))
    beliefs = indicator(labels) * np.float32(0.9)
    sent = [beliefs[band.nodes.start + band.owners] for band in edges.bands]
    # A trace of support for the starting label, so that every node names some community.
    support = beliefs * np.float32(1e-6) + (0 if support is None else support)
    for _ in range(effort.rounds - 1):
        # Half the bands answer at a time. If all did at once, the two sides of a bipartite graph
        # would never hear each other's present beliefs, and could settle on opposite ones.
        replies: list[Any] = [None] * len(sent)
        for turn in (slice(0, None, 2), slice(1, None, 2)):
            answer = partial(_reply, _stack(sent), rates, support, effort.smallest)
            replies[turn] = in_threads(answer, edges.bands[turn])
            sent[turn] = [reply.messages for reply in replies[turn]]
        previous, (beliefs, rates) = beliefs, _gathered(replies, rates)
        if np.abs((beliefs - previous).data).sum() < SETTLED * len(labels):
            break

    messages = _stack(sent)
    del sent, replies, answer
    replies = in_threads(partial(_reply, messages, rates, support, effort.smallest), edges.bands)
    beliefs, counted = _gathered(replies, rates)
    at_nodes = sum(reply.log_normaliser for reply in replies)
    at_edges = sum(in_threads(partial(_log_edge_normaliser, messages, rates), edges.bands))
    log_evidence = at_nodes - at_edges / 2 + _absent_edges(rates, counted)
    return Beliefs(beliefs, messages, counted, log_evidence + counted.simple_graph_term())


def _gathered(replies: list[_Reply], rates: Rates) -> tuple[csr_array, Rates]:
    """All the bands' beliefs, and the rates that they imply."""
    inside, volumes, sizes = np.sum([reply.counts for reply in replies], axis=0)
    # An inside edge was counted with one end's new belief and the other's old one. Without this
    # correction a growing community seems to thin out, and dense graphs oscillate.
    inside *= volumes / np.maximum(rates.volumes, 1e-9)
    beliefs = _stack([reply.probabilities for reply in replies])
    return beliefs, Rates(np.minimum(inside, volumes), volumes, sizes)


def _reply(
    messages: csr_array, rates: Rates, support: csr_array, smallest: float, band: Band
) -> _Reply:
    gains = edge_gains(messages[band.reverse], band.counts, rates)
    votes = band.collect @ with_data(gains, np.log1p(gains.data)) + support[band.nodes]
    beliefs, log_normalisers = node_beliefs(votes, band.degrees, rates)

    # The message back along an edge is the belief without the part that is due to that edge.
    strong = thinned(beliefs, smallest)
    at_edges = strong[band.owners]
    due = at_edges.multiply(with_data(gains, gains.data / (1 + gains.data)))
    cavities = at_edges - due
    weak = np.maximum(1 - row_sums(strong), 1e-7)
    cavities.data /= each_entry(row_sums(cavities) + weak[band.owners], cavities)

    shares, unnamed = rates.sizes / rates.sizes.sum(), np.maximum(1 - row_sums(beliefs), 0)
    weights = np.column_stack([band.degrees, np.ones(len(unnamed))])
    volumes, sizes = weights.T @ beliefs + np.outer(unnamed @ weights, shares)
    inside = band.counts @ due / -np.expm1(-rates.log_ratios)
    return _Reply(beliefs, cavities, Rates(inside, volumes, sizes), log_normalisers.sum())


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


def _log_edge_normaliser(messages: csr_array, rates: Rates, band: Band) -> float:
    gains = edge_gains(messages[band.reverse], band.counts, rates)
    return np.log1p(row_sums(gains.multiply(messages[band.entries]))).sum(dtype=np.float64)


def _stack(matrices: list[csr_array]) -> csr_array:
    return matrices[0] if len(matrices) == 1 else vstack(matrices, format="csr")


def _absent_edges(rates: Rates, counted: Rates) -> float:
    """The terms of the evidence that ω_out and the pairs without an edge contribute."""
    expected = rates.outside * np.expm1(rates.log_ratios) @ counted.chance
    return rates.outside_term() + rates.costs @ counted.volumes - expected / 2
