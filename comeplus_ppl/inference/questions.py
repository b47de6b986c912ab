"""Questions that users ask of a posterior, whichever method found it."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri, softmax

from ..model.conjugacy import is_conjugate
from .data import Data
from .limits import require_seed, require_whole, tails
from .method import flatten
from .precision import in_float64

if TYPE_CHECKING:
    from .posterior import Posterior

DRAWS = 1000

VISITS = 10_000_000
"""The edges that the chains behind a variational fit's answers visit, in 60 to 400 sweeps."""


def partitions(posterior: "Posterior", count: int, seed: int) -> np.ndarray:
    """(count, N) labels, aligned with the posterior's.

    They are a sampler's own draws, or come from chains that start at a variational fit's modes.
    Without edges, or without exact updates, each point draws from its own memberships.
    """
    from .network import partitions

    require_whole(draws=count)
    require_seed(seed)
    found = posterior.inference
    if found.partitions is not None:
        stored = found.partitions.reshape(-1, len(posterior.vectors))
        return stored[np.resize(np.random.default_rng(seed).permutation(len(stored)), count)]
    if posterior.adjacency is None or not is_conjugate(posterior.evidence.model.deciding):
        return partitions.independent(posterior.sparse_memberships, count, seed)
    modes = posterior.labels[None] if found.modes is None else found.modes
    drawn = partitions.around(posterior.evidence, modes, count, seed)
    return partitions.aligned(drawn, posterior.labels)


def typical_partitions(posterior: "Posterior") -> np.ndarray:
    """All of a sampler's (chain, draw, N) labels, or as many others as can be had quickly."""
    if posterior.inference.partitions is not None:
        return posterior.inference.partitions
    assert posterior.adjacency is not None
    return partitions(posterior, int(np.clip(VISITS // posterior.adjacency.nnz, 60, 400)), 0)[None]


def sizes_of(partitions: np.ndarray, least: int = 0) -> np.ndarray:
    """The size of every community in (..., N) labels, as (..., communities)."""
    width = max(int(partitions.max()) + 1, least)
    return np.apply_along_axis(np.bincount, -1, partitions, minlength=width)


def counts(posterior: "Posterior") -> np.ndarray:
    """Draws of the number of occupied components."""
    found = posterior.inference
    if posterior.adjacency is None:
        return np.count_nonzero(component_sizes(posterior), 2).ravel()
    drawn = found.modes if found.partitions is None else found.partitions
    return np.ravel(np.count_nonzero(sizes_of(posterior.labels if drawn is None else drawn), -1))


def distribution_of(counts: np.ndarray) -> Any:
    """A Series of each count's share."""
    import pandas as pd

    shares = pd.Series(counts, name="n_communities").value_counts(normalize=True)
    return shares.sort_index().rename("probability")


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


def size_bounds(memberships: sparse.csr_array, prob: float) -> np.ndarray:
    """(2, communities) bounds on sizes for independent nodes: Normal, of variance Σ p (1 − p)."""
    shares, (n_points, count) = memberships.data, memberships.shape
    variances = np.bincount(memberships.indices, np.maximum(shares * (1 - shares), 0), count)
    bounds = memberships.sum(0) + ndtri(tails(prob))[:, None] * np.sqrt(variances)
    return np.clip(bounds, 0, n_points).round().astype(int)


def size_intervals(posterior: "Posterior", prob: float) -> np.ndarray:
    """The same for any posterior: from partitions on a graph, and from a sampler's draws."""
    if posterior.adjacency is not None:
        sizes = sizes_of(posterior.typical_partitions, posterior.n_communities)
        sizes = sizes[:, :, : posterior.n_communities]
    elif "sizes" in posterior.inference.sample_stats:
        sizes = component_sizes(posterior)[:, :, posterior.components]
    else:
        return size_bounds(posterior.sparse_memberships, prob)
    return np.quantile(sizes, tails(prob), axis=(0, 1), method="inverted_cdf")


def size_table(labels: np.ndarray, bounds: np.ndarray) -> Any:
    """A DataFrame of each community's ``size``, with ``low`` and ``high``."""
    import pandas as pd

    table = pd.DataFrame({"size": np.bincount(labels), "low": bounds[0], "high": bounds[1]})
    return table.rename_axis("community")


@in_float64
def same_community(posterior: "Posterior", a: int, b: int) -> float:
    """p(z_a = z_b | data) for two rows.

    Partitions and a sampler's draws keep the dependence between the two; q(z) has none.
    """
    rows = [a, b]
    if a == b:
        return 1.0
    if posterior.adjacency is not None:
        return float(np.mean(np.ptp(posterior.typical_partitions[:, :, rows], axis=2) == 0))
    if "sizes" not in posterior.inference.sample_stats:
        return float(posterior.inference.responsibilities[rows].toarray().prod(0).sum())
    from .draws import log_joints

    pair = Data(tuple(array[rows] for array in posterior.data.rows))
    log_joint = next(log_joints(posterior.target, flatten(posterior.inference.samples), pair))
    return float(softmax(log_joint, 2).prod(1).sum(1).mean())


def distances(posterior: "Posterior") -> np.ndarray:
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


def row_of(nodes: Sequence[Hashable], node: Hashable) -> int:
    for row, candidate in enumerate(nodes):
        if np.array_equal(candidate == node, True):
            return row
    raise ValueError(f"{node!r} is not a node of this result; give an id from its .nodes")
