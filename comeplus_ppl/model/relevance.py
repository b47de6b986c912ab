"""Priors that keep attributes of pure noise from merging clusters.

Every attribute costs each component a few nats, so many useless ones would outweigh the evidence
for a cluster. A column that correlates with nothing else in the data therefore gets a prior so
firm that all components share its distribution, and it costs nothing.
"""

from typing import Any

import numpy as np

from .model import Model
from .observations import Categorical, Continuous
from .scales import column_means, column_variances, k_means, sample_indices

CELLS = 20
"""The k-means cells that stand for the clusters in the vectors."""

FALSE_ALARMS = 0.05
"""A bound on the chance that a column of noise counts as relevant."""


def mute_noise(model: Model, vectors: np.ndarray) -> Model:
    """The model with firm priors on irrelevant attributes. Priors that were set are left alone."""
    chosen = [i for i, block in enumerate(model.observations) if _has_open_priors(block)]
    if not chosen:
        return model
    blocks: list[Any] = [block.scaled_to(block.values) for block in model.observations]
    model.replace(observations=tuple(blocks)).rows(vectors)  # refuses unequal lengths
    picked = sample_indices(len(vectors))
    sample = np.asarray(vectors[picked], dtype=float)
    cells = k_means(sample, CELLS, np.random.default_rng(0))
    indicators = [_indicators(blocks[i], picked) for i in chosen]
    relevant = _correlated(indicators, np.c_[sample, np.eye(CELLS)[cells]])
    for i, keep in zip(chosen, relevant, strict=True):
        block, firmness = blocks[i], np.where(keep, 1.0, 10.0 * len(vectors))
        if isinstance(block, Categorical):
            blocks[i] = block.replace(strength=block.strength * firmness[:, None])
        else:
            variance = np.where(keep, block.variance, block.spread)
            spread, dof = block.spread / firmness, block.dof * firmness
            blocks[i] = block.replace(spread=spread, variance=variance, dof=dof)
    return model.replace(observations=tuple(blocks))


def _has_open_priors(block: Any) -> bool:
    if isinstance(block, Categorical):
        return block.frequencies is None and block.strength is Categorical.strength
    settings = ("spread", "variance", "dof")
    return isinstance(block, Continuous) and all(getattr(block, s) is None for s in settings)


def _indicators(block: Any, picked: np.ndarray) -> np.ndarray:
    """Each column as numbers to correlate, of shape (n, A, levels), with NaN where missing."""
    values = np.asarray(block.values[picked], dtype=float)[:, :, None]
    if isinstance(block, Continuous):
        return values
    return np.where(np.isnan(values), np.nan, values == np.arange(block.levels))


def _correlated(groups: list[np.ndarray], others: np.ndarray) -> list[np.ndarray]:
    """For each group's columns, whether one correlates beyond chance with anything but itself."""
    table = np.concatenate([*(group.reshape(len(group), -1) for group in groups), others], 1)
    table = np.nan_to_num((table - column_means(table)) / column_variances(table) ** 0.5)
    start, relevant = 0, []
    for _, columns, levels in (group.shape for group in groups):
        scores = np.abs(table[:, start : start + columns * levels].T @ table) / len(table) ** 0.5
        scores = scores.reshape(columns, levels, -1)
        for column in range(columns):
            scores[column, :, start + column * levels : start + (column + 1) * levels] = 0
        chance = np.sqrt(2 * np.log(levels * table.shape[1] / FALSE_ALARMS))
        relevant.append(scores.max((1, 2)) > chance)
        start += columns * levels
    return relevant
