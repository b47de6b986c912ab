"""Where components start: their order, and the cut of a split."""

from typing import Any

import numpy as np
from scipy import sparse

from ..mixture.observations import KnownLabels
from ..mixture.scales import LLOYD_STEPS, SAMPLE, column_variances
from .data import SLAB, as_responsibilities, spans


def halve(vectors: np.ndarray, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which side each member takes in a 2-means cut that starts from their principal axis."""
    core = members[weights > 0.5]
    if len(core) < 2:
        return np.zeros(len(members), bool)
    scale = column_variances(np.asarray(vectors[:: 1 + len(vectors) // SAMPLE], float)) ** 0.5
    sample = vectors[core[:: 1 + len(core) // SAMPLE]] / scale
    centre = sample.mean(0)
    sample -= centre
    normal, threshold = np.linalg.eigh(sample.T @ sample)[1][:, -1], 0.0
    for _ in range(LLOYD_STEPS):
        side = sample @ normal > threshold
        if side.all() or not side.any():
            break
        first, second = sample[side].mean(0), sample[~side].mean(0)
        normal, threshold = first - second, (first @ first - second @ second) / 2
    parts = (vectors[members[part]] / scale - centre for part, _ in spans(len(members), SLAB))
    return np.concatenate([part @ normal > threshold for part in parts])


def known_labels(model: Any) -> KnownLabels | None:
    """The model's block of known labels, if it has one."""
    blocks = getattr(model, "observations", ())
    return next((block for block in blocks if isinstance(block, KnownLabels)), None)


def known_codes(model: Any, n_points: int) -> np.ndarray:
    """Each point's known label as a number, or −1."""
    block = known_labels(model)
    if block is None:
        return np.full(n_points, -1)
    return np.nan_to_num(block.values[:, 0], nan=-1).astype(int)


def reserved(model: Any) -> int:
    """How many leading components stand for known labels, and so must keep their places."""
    block = known_labels(model)
    return block.levels if block else 0


def arrange(model: Any, responsibilities: sparse.csr_array) -> np.ndarray:
    """The order of columns that suits the model: each known label's own, then the largest first."""
    order = np.argsort(-responsibilities.sum(0), kind="stable")
    if not reserved(model):
        return order
    from scipy.optimize import linear_sum_assignment

    labels = known_codes(model, responsibilities.shape[0])
    overlap = (as_responsibilities(labels, reserved(model)).T @ responsibilities).toarray()
    matched = linear_sum_assignment(overlap, maximize=True)[1]
    return np.concatenate([matched, order[~np.isin(order, matched)]])
