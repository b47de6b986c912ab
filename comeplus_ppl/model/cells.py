"""Rough partitions by k-means, which start a fit and measure the scales of its priors."""

import numpy as np
from scipy import sparse

from ..threads import in_threads

LLOYD_STEPS = 10

TRIALS = 6
"""Draws for each seed of k-means."""


def spread_out(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``count`` seeds by greedy k-means++: the best of some draws by squared distance."""
    squares = np.einsum("ij,ij->i", points, points)
    chosen, distances = list[int](), np.full(len(points), 4 * squares.max() + 1)
    while len(chosen) < count and distances.max() > 1e-9:
        running = distances.cumsum()
        tried = np.searchsorted(running, rng.random(TRIALS) * running[-1])
        after = (squares[tried, None] + squares - 2 * points[tried] @ points.T).clip(0, distances)
        best = after.sum(1).argmin()
        chosen, distances = [*chosen, tried[best]], after[best]
    return points[chosen]


def settled(points: np.ndarray, centres: np.ndarray, steps: int = LLOYD_STEPS) -> np.ndarray:
    """The centres after Lloyd's steps, less those that are left without a point."""
    for _ in range(steps):
        centres = cell_means(points, nearest(points, centres))
    return centres


def renumber(labels: np.ndarray) -> np.ndarray:
    """Number the labels in use from 0, in their order."""
    return np.unique(labels, return_inverse=True)[1]


def cell_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of the points of each label that occurs."""
    members = sparse.csc_array(
        (np.ones(len(labels), points.dtype), labels, np.arange(len(labels) + 1))
    )
    sizes = np.bincount(labels).astype(points.dtype)
    return (members @ points)[sizes > 0] / sizes[sizes > 0, None]


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The closest centre to each point, found in blocks that stay in the cache."""
    rows = max(2**18 // len(centres), 64)
    lifted = np.vstack([centres.T, -0.5 * np.einsum("ij,ij->i", centres, centres)])
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)

    def closest(share: np.ndarray) -> np.ndarray:
        blocks = (share[start : start + rows] for start in range(0, len(share), rows))
        return np.concatenate([(block @ lifted).argmax(axis=1) for block in blocks])

    return np.concatenate(
        in_threads(closest, np.array_split(points, 1 + len(points) // (8 * rows)))
    )
