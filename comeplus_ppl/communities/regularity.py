"""Sharper beliefs for graphs whose nodes all keep about the same share of edges inside.

In a planted partition a node's count of inside edges is binomial. In some graphs it varies far
less, so that a community which would give a node too few of them is less likely than belief
propagation says. The count's variance, as a share φ of the binomial's, is estimated from the
graph, with Normal approximations throughout. Where φ = 1 fits best, nothing changes.
"""

import numpy as np
from scipy.sparse import csr_array

from .propagation import Beliefs, Edges, edge_gains
from .sparse import each_entry, row_sums, with_data

DISPERSIONS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1)


def sharpened(edges: Edges, beliefs: Beliefs) -> csr_array:
    """Reweight ``beliefs.probabilities`` under the φ of greatest likelihood."""
    named, messages, rates = beliefs.probabilities, beliefs.messages, beliefs.rates
    counts, pattern = edges.adjacency.data, with_data(named, np.ones_like(named.data))

    def summed(values: np.ndarray) -> np.ndarray:
        """Sum over each node's edges, in the order of ``named``'s entries."""
        return (edges.collect @ with_data(messages, values) + pattern).sorted_indices().data - 1

    # Given that a node is in k: the probability that each of its edges stays inside k.
    gains, sizes = edge_gains(messages, counts, rates).data, each_entry(counts, messages)
    inside = (gains + messages.data) / (1 + gains)
    means, variances = summed(sizes * inside), summed(sizes**2 * inside * (1 - inside))

    def surprises(
        shares: np.ndarray,
        degrees: np.ndarray,
        squares: np.ndarray,
        means: np.ndarray | float,
        variances: np.ndarray | float,
    ) -> tuple[np.ndarray, np.ndarray]:
        binomial = squares * shares * (1 - shares) + 1 / 12  # a count is also rounded
        return (means - degrees * shares) ** 2 / binomial, np.maximum(variances, 0) / binomial

    shares = rates.inside / np.maximum(rates.volumes, 1e-9)
    degrees, squares = edges.degrees, edges.collect @ counts**2
    if_named = surprises(
        shares[named.indices],
        each_entry(degrees, named),
        each_entry(squares, named),
        means,
        variances,
    )
    if_unnamed = surprises(rates.inside.sum() / rates.volumes.sum(), degrees, squares, 0.0, 0.0)
    unnamed = np.maximum(1 - row_sums(named), 0)

    best, best_score = named, 0.0
    for dispersion in DISPERSIONS[1:]:
        weighted = with_data(named, named.data * _ratio(dispersion, *if_named))
        totals = row_sums(weighted) + unnamed * _ratio(dispersion, *if_unnamed)
        score = np.log(totals).sum()
        if score <= best_score:
            break
        best, best_score = with_data(named, weighted.data / each_entry(totals, named)), score
    return best


def _ratio(dispersion: float, distances: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """E[N(c; 0, φ) / N(c; 0, 1)] for Normal c with the given squared mean and variance.

    A small share of the nodes is left free of the rule, so that an odd one is not moved by it.
    """
    extra = 1 / dispersion - 1
    widening = 1 + extra * spreads
    return 0.01 + 0.99 * np.exp(-extra * distances / (2 * widening)) / np.sqrt(
        dispersion * widening
    )
