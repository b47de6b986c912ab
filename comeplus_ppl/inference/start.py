"""Where components start: their order, and the cut of a split."""

from typing import Any

import numpy as np
from scipy import sparse

from ..model.cells import LLOYD_STEPS, renumber
from ..model.observations import KnownLabels
from ..model.scales import sample_rows, standard_units
from .data import SLAB, as_responsibilities, spans


def halve(vectors: np.ndarray, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which side each member takes in a 2-means cut that starts from their principal axis."""
    core = members[weights > 0.5]
    if len(core) < 2:
        return np.zeros(len(members), bool)
    scale = standard_units(np.asarray(sample_rows(vectors), float))[1]
    sample = vectors[sample_rows(core)] / scale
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
    return next((block for block in model.observations if isinstance(block, KnownLabels)), None)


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


def arranged(model: Any, given: Any, n_points: int, truncation: int) -> sparse.csr_array:
    """Labels or memberships as checked responsibilities, with columns in the model's order."""
    if not sparse.issparse(given) and np.ndim(given) == 1:
        given = renumber(given)
    start = as_responsibilities(given, model.size or max(truncation, reserved(model)))
    if start.shape[0] != n_points:
        raise ValueError(f"init has {start.shape[0]} rows for {n_points} points; give one each")
    if not ((start.data >= 0).all() and np.allclose(start.sum(1), 1, atol=1e-3)):
        raise ValueError("init's rows are not probabilities; make each non-negative with sum 1")
    if model.size and max(start.shape[1], reserved(model)) > model.size:
        raise ValueError(
            f"init or the known labels need more than the model's {model.size} components"
        )
    return start[:, arrange(model, start)]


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
