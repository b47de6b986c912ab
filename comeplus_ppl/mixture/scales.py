"""The scales of the data, from which priors are set, and the rough partitions that measure them."""

from typing import Any

import jax
import numpy as np
from scipy import sparse

SAMPLE = 10_000
"""The most rows that k-means learns from."""

LLOYD_STEPS = 10

CELLS = 20
"""The k-means cells whose pooled covariance stands for that of one component."""

SHRINKAGE = 0.03


def measure(function: Any, rows: Any, shape: tuple[int, ...]) -> Any:
    """A NumPy function of the rows, even of traced ones, as in a user's own NumPyro model."""
    if not isinstance(rows, jax.core.Tracer):
        return function(np.asarray(rows, dtype=float))
    result = jax.ShapeDtypeStruct(shape, rows.dtype)
    return jax.pure_callback(
        lambda x: function(np.asarray(x, dtype=float)).astype(x.dtype),
        result,
        jax.lax.stop_gradient(rows),
        vmap_method="sequential",
    )


def column_means(rows: np.ndarray) -> np.ndarray:
    """The mean of each column's known values, or 0 if it has none."""
    return np.nansum(rows, 0) / np.maximum(np.isfinite(rows).sum(0), 1)


def column_variances(rows: np.ndarray) -> np.ndarray:
    """The variance of each column's known values. A constant column gets the others' average."""
    means = column_means(rows)
    variances = column_means((rows - means) ** 2)
    varies = variances > (1e-12 * means) ** 2
    return np.where(varies, variances, variances[varies].mean() if varies.any() else 1)


def local_covariance(rows: np.ndarray) -> np.ndarray:
    """The covariance within k-means cells, shrunk a little towards a sphere in standard units."""
    sample = rows[:: 1 + len(rows) // SAMPLE]
    scale = np.sqrt(column_variances(sample))
    sample = (sample - sample.mean(0)) / scale
    cells = k_means(sample, min(CELLS, 1 + len(sample) // 5), np.random.default_rng(0))
    centres = cell_means(sample, cells)
    residuals = sample - centres[cells]
    pooled = residuals.T @ residuals / max(len(sample) - len(centres), 1)
    sphere = max(np.trace(pooled) / len(pooled), 1e-3) * np.eye(len(pooled))
    return ((1 - SHRINKAGE) * pooled + SHRINKAGE * sphere) * np.outer(scale, scale)


def k_means(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels 0, 1, … from k-means++ and a few Lloyd steps on a sample of standardised rows."""
    picked = np.sort(rng.choice(len(vectors), min(len(vectors), SAMPLE), replace=False))
    sample = np.asarray(vectors[picked], dtype=float)
    centre, scale = sample.mean(0), np.sqrt(column_variances(sample))
    sample = (sample - centre) / scale
    centres = _spread_out(sample, count, rng)
    for _ in range(LLOYD_STEPS):
        centres = cell_means(sample, _nearest(sample, centres))
    parts = np.array_split(vectors, 1 + len(vectors) // SAMPLE)
    labels = np.concatenate([_nearest((part - centre) / scale, centres) for part in parts])
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def cell_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of the points of each label that occurs."""
    members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    sizes = members.sum(1)
    return (members @ points)[sizes > 0] / sizes[sizes > 0, None]


def _spread_out(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = [sample[rng.integers(len(sample))]]
    distances = ((sample - centres[0]) ** 2).sum(1)
    while len(centres) < count and distances.any():
        centres.append(sample[rng.choice(len(sample), p=distances / distances.sum())])
        distances = np.minimum(distances, ((sample - centres[-1]) ** 2).sum(1))
    return np.array(centres)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return ((centres**2).sum(1) / 2 - points @ centres.T).argmin(1)
