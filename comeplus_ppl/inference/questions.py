"""Questions that users ask of a posterior, whichever method found it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from .data import Data
from .precision import in_float64

if TYPE_CHECKING:
    from .posterior import Posterior

DRAWS = 1000


def component_sizes(posterior: "Posterior", count: int = DRAWS, seed: int = 0) -> np.ndarray:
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


def k_distribution(posterior: "Posterior") -> pd.Series:
    """The probability of each number of components that hold at least one point."""
    occupied = pd.Series((component_sizes(posterior) > 0).sum(2).ravel(), name="n_communities")
    return occupied.value_counts(normalize=True).sort_index().rename("probability")


def size_intervals(posterior: "Posterior", prob: float = 0.9) -> pd.DataFrame:
    """Each community's ``size`` by its labels, and central credible bounds ``low`` and ``high``."""
    if not 0 < prob < 1:
        raise ValueError(f"prob is {prob}; give a probability between 0 and 1, such as 0.9")
    sizes = component_sizes(posterior)[:, :, posterior.components]
    low = np.quantile(sizes, (1 - prob) / 2, axis=(0, 1), method="lower")
    high = np.quantile(sizes, (1 + prob) / 2, axis=(0, 1), method="higher")
    table = {"size": np.bincount(posterior.labels), "low": low, "high": high}
    return pd.DataFrame(table).rename_axis("community")


@in_float64
def same_community(posterior: "Posterior", a: Any, b: Any) -> float:
    """p(z_a = z_b | data) for two node ids.

    A sampler's answer keeps the dependence between the two; q(z) treats them as independent.
    """
    rows = [_row_of(posterior, node) for node in (a, b)]
    if rows[0] == rows[1]:
        return 1.0
    if "sizes" not in posterior.inference.sample_stats:
        return float(posterior.inference.responsibilities[rows].toarray().prod(0).sum())
    from .draws import flatten, log_joints
    from .target import Target

    data = Data(posterior.model.rows(posterior.vectors))
    target = Target.of(posterior.model, data, posterior.truncation)
    pair = Data(tuple(array[rows] for array in data.rows))
    log_joint = next(log_joints(target, flatten(posterior.inference.samples), pair))
    return float(softmax(log_joint, 2).prod(1).sum(1).mean())


def distances(posterior: "Posterior") -> pd.DataFrame:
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
    table = pd.DataFrame(np.sqrt((squares + squares.T).clip(0)))
    return table.rename_axis(index="community", columns="other")


def _row_of(posterior: "Posterior", node: Any) -> int:
    for row, candidate in enumerate(posterior.nodes):
        if np.array_equal(candidate == node, True):
            return row
    raise ValueError(f"{node!r} is not a node of this posterior; give an id from its .nodes")
