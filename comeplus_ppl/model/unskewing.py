"""Numeric attributes, made fit to stand beside a graph's edges.

A mixture of Gaussians fits a skewed column, or a value that many nodes share, by adding components.
On a graph those would be communities that mean nothing. Gaps between groups are what should count.
"""

import numpy as np
from scipy.special import boxcox

from .observations import Continuous
from .scales import column_means, column_variances

POWERS = np.linspace(-1, 1, 21)

OFFSET = 0.02
"""How far the nearest value lies from the power's origin, in standard deviations."""


def unskewed(block: Continuous) -> Continuous:
    """The block over columns in standard units, after the Box-Cox power that suits each best.

    A value that a share s of the nodes have is known only as finely as that share of a Normal is
    wide, which gives a variance of π s² / 6.
    """
    values = np.array(block.values, dtype=float).reshape(len(block.values), -1)
    ties = np.zeros(values.shape[1])
    for place, column in enumerate(values.T):
        known = np.isfinite(column)
        if known.any() and np.ptp(column[known]):
            ties[place] = np.unique_counts(column[known]).counts.max() / known.sum()
            column[known] = _most_normal(column[known])
    values = (values - column_means(values)) / column_variances(values) ** 0.5
    return block.replace(values=values, resolution=np.pi * ties**2 / 6)


def _most_normal(column: np.ndarray) -> np.ndarray:
    """The transform of greatest Normal likelihood, with its origin at either end."""
    best, best_score = column, -np.inf
    for sign in (1, -1):
        positive = (sign * column - np.min(sign * column)) / column.std() + OFFSET
        for power in POWERS:
            found = boxcox(positive, power)
            if (score := (power - 1) * np.log(positive).mean() - np.log(found.std())) > best_score:
                best, best_score = sign * found, score
    return best
