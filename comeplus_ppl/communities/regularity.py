"""Sharper beliefs for graphs whose nodes all keep about the same share of edges inside.

In a planted partition a node's count of inside edges is binomial. In some graphs it varies far
less, so that a community which would give a node too few of them is less likely than belief
propagation says. The count's variance, as a share φ of the binomial's, is estimated from the
graph, with Normal approximations throughout. Where φ = 1 fits best, nothing changes.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from ..sparse_rows import each_entry, row_sums, with_data
from ..threads import in_threads
from .edges import Band, Edges
from .propagation import Beliefs, edge_gains

DISPERSIONS = (0.7, 0.5, 0.35, 0.25, 0.15, 0.1)


def sharpened(edges: Edges, beliefs: Beliefs) -> csr_array:
    """Reweight ``beliefs.probabilities`` under the φ of greatest likelihood."""
    named, measured = beliefs.probabilities, in_threads(partial(_surprises, beliefs), edges.bands)
    *if_named, if_unnamed = map(np.concatenate, zip(*measured, strict=True))
    unnamed = np.maximum(1 - row_sums(named), 0)
    best, best_score = named, 0.0
    for dispersion in DISPERSIONS:
        weighted = with_data(named, named.data * _ratio(dispersion, *if_named))
        totals = row_sums(weighted) + unnamed * _ratio(dispersion, if_unnamed, 0.0)
        score = np.log(totals).sum()
        if score <= best_score:
            break
        best, best_score = with_data(named, weighted.data / each_entry(totals, named)), score
    return best


def _surprises(beliefs: Beliefs, band: Band) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare each node's count of inside edges with the binomial, in units of its variance.

    Returns:
        The count's squared distance from the binomial's mean and its own variance, if the node is
        in each community that it names; and that distance if it is in one that it does not.
    """
    named, rates = beliefs.probabilities[band.nodes], beliefs.rates
    messages, pattern = beliefs.messages[band.reverse], with_data(named, np.ones_like(named.data))

    def summed(values: np.ndarray) -> np.ndarray:
        """Sum over each node's edges, in the order of ``named``'s entries."""
        sums = (band.collect @ with_data(messages, values)).sorted_indices()
        return (sums + pattern).data - 1

    gains, counts = edge_gains(messages, band.counts, rates).data, each_entry(band.counts, messages)
    stays = (gains + messages.data) / (1 + gains)
    means, variances = summed(counts * stays), summed(counts**2 * stays * (1 - stays))

    def binomial(share: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return squares * share * (1 - share) + 1 / 12  # a count is also rounded

    squares, overall = band.collect @ band.counts**2, rates.inside.sum() / rates.volumes.sum()
    shares = (rates.inside / np.maximum(rates.volumes, 1e-9))[named.indices]
    units = binomial(shares, each_entry(squares, named))
    return (
        (means - each_entry(band.degrees, named) * shares) ** 2 / units,
        np.maximum(variances, 0) / units,
        (band.degrees * overall) ** 2 / binomial(overall, squares),
    )


def _ratio(dispersion: float, distances: np.ndarray, spreads: np.ndarray | float) -> np.ndarray:
    """E[N(c; 0, φ) / N(c; 0, 1)] for Normal c with the given squared mean and variance.

    A small share of the nodes is left free of the rule, so that an odd one is not moved by it.
    """
    extra = 1 / dispersion - 1
    widening = 1 + extra * spreads
    return 0.01 + 0.99 * np.exp(-extra * distances / (2 * widening)) / np.sqrt(
        dispersion * widening
    )
