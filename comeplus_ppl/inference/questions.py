"""Questions that users ask of a posterior, whichever method found it."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri, softmax

from .data import Data
from .limits import tails
from .method import flatten
from .posterior import FittedMixture
from .precision import in_float64

DRAWS = 1000


def component_sizes(posterior: FittedMixture, count: int = DRAWS, seed: int = 0) -> np.ndarray:
    """Draws of the number of points in each component, as (chain, draw, K).

    A sampler stored its own. Otherwise ``count`` assignments are drawn from q(z).
    """
    if "sizes" in posterior.inference.sample_stats:
        return posterior.inference.sample_stats["sizes"]
    matrix, rng = posterior.inference.responsibilities, np.random.default_rng(seed)
    likeliest, chance = matrix.argmax(1), matrix.max(1).toarray().ravel()
    others = matrix.copy()
    others.data[others.indices == np.repeat(likeliest, np.diff(others.indptr))] = 0
    cumulative = np.pad(others.data.cumsum(), (1, 0))
    below, above = cumulative[others.indptr[:-1]], cumulative[others.indptr[1:]]
    sizes = np.tile(np.bincount(likeliest, minlength=posterior.truncation), (count, 1))
    for draw in sizes:  # only the points that leave their likeliest component need a search
        landing = below + rng.random(len(chance)) - chance
        left = np.flatnonzero((landing > below) & (landing < above))
        draw -= np.bincount(likeliest[left], minlength=len(draw))
        joined = others.indices[np.searchsorted(cumulative, landing[left]) - 1]
        draw += np.bincount(joined, minlength=len(draw))
    return sizes[None]


def size_bounds(memberships: sparse.csr_array, prob: float) -> np.ndarray:
    """(2, communities) bounds on sizes for independent nodes: Normal, of variance Σ p (1 − p)."""
    shares, (n_points, count) = memberships.data, memberships.shape
    variances = np.bincount(memberships.indices, np.maximum(shares * (1 - shares), 0), count)
    bounds = memberships.sum(0) + ndtri(tails(prob))[:, None] * np.sqrt(variances)
    return np.clip(bounds, 0, n_points).round().astype(int)


def size_intervals(posterior: FittedMixture, prob: float) -> np.ndarray:
    """The same for a mixture, from its sampler's draws if it has them."""
    if "sizes" not in posterior.inference.sample_stats:
        return size_bounds(posterior.sparse_memberships, prob)
    sizes = component_sizes(posterior)[:, :, posterior.components]
    return np.quantile(sizes, tails(prob), axis=(0, 1), method="inverted_cdf")


@in_float64
def same_community(posterior: FittedMixture, a: Any, b: Any) -> float:
    """p(z_a = z_b | data) for two node ids.

    A sampler's answer keeps the dependence between the two; q(z) treats them as independent.
    """
    rows = [_row_of(posterior, node) for node in (a, b)]
    if rows[0] == rows[1]:
        return 1.0
    if "sizes" not in posterior.inference.sample_stats:
        return float(posterior.inference.responsibilities[rows].toarray().prod(0).sum())
    from .draws import log_joints

    pair = Data(tuple(array[rows] for array in posterior.data.rows))
    log_joint = next(log_joints(posterior.target, flatten(posterior.inference.samples), pair))
    return float(softmax(log_joint, 2).prod(1).sum(1).mean())


def distances(posterior: FittedMixture) -> np.ndarray:
    """The 2-Wasserstein distance between each two communities' Gaussians, in the vectors' units.

    Its square is |μ_a − μ_b|² + tr Σ_a + tr Σ_b − 2 tr (Σ_a^½ Σ_b Σ_a^½)^½.
    """
    means, covariances = posterior.means, posterior.covariances
    traces, trils = np.trace(covariances, axis1=1, axis2=2), np.linalg.cholesky(covariances)
    squares = np.zeros((len(means), len(means)))
    for a in range(1, len(means)):
        shared = np.linalg.eigvalsh(trils[a].T @ covariances[:a] @ trils[a]).clip(0) ** 0.5
        apart = ((means[:a] - means[a]) ** 2).sum(1)
        squares[a, :a] = apart + traces[:a] + traces[a] - 2 * shared.sum(1)
    return np.sqrt((squares + squares.T).clip(0))


def _row_of(posterior: FittedMixture, node: Any) -> int:
    for row, candidate in enumerate(posterior.nodes):
        if np.array_equal(candidate == node, True):
            return row
    raise ValueError(f"{node!r} is not a node of this posterior; give an id from its .nodes")
