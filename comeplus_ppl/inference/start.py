"""The first responsibilities of a fit."""

from typing import Any

import numpy as np
from scipy import sparse

from ..mixture.observations import KnownLabels
from .data import SLAB, as_responsibilities, spans

SAMPLE = 10_000


def k_means(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels from k-means++ and a few Lloyd steps on a sample of standardised rows."""
    picked = np.sort(rng.choice(len(vectors), min(len(vectors), SAMPLE), replace=False))
    sample = np.asarray(vectors[picked], dtype=float)
    centre, scale = sample.mean(0), np.where(np.ptp(sample, axis=0) > 0, sample.std(0), 1)
    sample = (sample - centre) / scale
    centres = _spread_out(sample, count, rng)
    for _ in range(10):
        members = as_responsibilities(_nearest(sample, centres)).T
        sizes = members.sum(1)
        centres = (members @ sample)[sizes > 0] / sizes[sizes > 0, None]
    parts = ((vectors[part] - centre) / scale for part, _ in spans(len(vectors), SLAB))
    return np.concatenate([_nearest(part, centres) for part in parts])


def _spread_out(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = [sample[rng.integers(len(sample))]]
    distances = ((sample - centres[0]) ** 2).sum(1)
    while len(centres) < count and distances.any():
        centres.append(sample[rng.choice(len(sample), p=distances / distances.sum())])
        distances = np.minimum(distances, ((sample - centres[-1]) ** 2).sum(1))
    return np.array(centres)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(1) / 2 - points @ centres.T).argmin(1)


def known_labels(model: Any) -> KnownLabels | None:
    """The model's block of known labels, if it has one."""
    blocks = getattr(model, "observations", ())
    return next((block for block in blocks if isinstance(block, KnownLabels)), None)


def arrange(model: Any, responsibilities: sparse.csr_array) -> np.ndarray:
    """The order of columns that suits the model: each known label's own, then the largest first."""
    order = np.argsort(-responsibilities.sum(0), kind="stable")
    block = known_labels(model)
    if block is None:
        return order
    from scipy.optimize import linear_sum_assignment

    labels = np.nan_to_num(block.values[:, 0], nan=-1).astype(int)
    overlap = (as_responsibilities(labels, block.levels).T @ responsibilities).toarray()
    matched = linear_sum_assignment(overlap, maximize=True)[1]
    return np.concatenate([matched, order[~np.isin(order, matched)]])
