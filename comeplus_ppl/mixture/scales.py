"""The scales of the data, from which priors are set, and the rough partitions that measure them."""

from typing import Any

import jax
import numpy as np
from scipy import sparse

SAMPLE = 10_000
"""The most rows that k-means learns from."""

LLOYD_STEPS = 10

CELLS = 20
"""The most k-means cells whose pooled covariance stands for that of one component."""

FEW = 4
"""So few cells are whole clusters and not pieces. In fewer dimensions than this, a component is
cheap and the exact posterior cuts such clusters up, unless the prior's deviations are doubled."""

SHRINKAGE = 0.03


def measure(function: Any, rows: Any, shape: tuple[int, ...]) -> Any:
    """A measure of spread, written in NumPy, of rows that a user's NumPyro model may be tracing."""
    if not isinstance(rows, jax.core.Tracer):
        return function(np.asarray(rows, dtype=float))
    centred = jax.lax.stop_gradient(rows - column_means(rows)).astype(np.float32)
    return jax.pure_callback(
        lambda x: function(np.asarray(x, dtype=float)).astype(np.float32),
        jax.ShapeDtypeStruct(shape, np.float32),  # callbacks run outside any enable_x64 block
        centred,
        vmap_method="sequential",
    ).astype(float)


def column_means(rows: Any) -> Any:
    """The mean of each column's known values, or 0 if it has none."""
    xp = rows.__array_namespace__()
    return xp.nansum(rows, 0, dtype=float) / xp.maximum(xp.isfinite(rows).sum(0), 1)


def column_variances(rows: np.ndarray) -> np.ndarray:
    """The variance of each column's known values. A constant column gets the others' average."""
    means = column_means(rows)
    variances = column_means((rows - means) ** 2)
    varies = variances > (1e-12 * means) ** 2
    return np.where(varies, variances, variances[varies].mean() if varies.any() else 1)


def local_covariance(rows: np.ndarray) -> np.ndarray:
    """The covariance within k-means cells, shrunk a little so that no direction is flat."""
    residuals, floor = _cell_residuals(rows)
    return residuals.T @ residuals + np.diag(floor)


def local_variances(rows: np.ndarray) -> np.ndarray:
    """The diagonal of `local_covariance`."""
    residuals, floor = _cell_residuals(rows)
    return (residuals**2).sum(0) + floor


def flat_variances(rows: np.ndarray) -> np.ndarray:
    """`local_variances` of the columns that are constant within most cells, and 0 for the rest."""
    residuals, floor = _cell_residuals(rows)
    flat = np.median(residuals**2, 0) * len(residuals) < 1e-9 * floor
    return np.where(flat, (residuals**2).sum(0) + floor, 0)


def _cell_residuals(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Residuals scaled so that their squares sum to the pooled part, and the spherical part."""
    sample = rows[:: 1 + len(rows) // SAMPLE]
    count = _cell_count(sample)
    cells = k_means(sample, count, np.random.default_rng(0))
    centres, variances = cell_means(sample, cells), column_variances(sample)
    residuals = (sample - centres[cells]) / max(len(sample) - len(centres), 1) ** 0.5
    if count <= FEW and sample.shape[1] < FEW:
        residuals *= 2
    share = max(np.mean((residuals**2).sum(0) / variances), 1e-3)
    return residuals * (1 - SHRINKAGE) ** 0.5, SHRINKAGE * share * variances


def _cell_count(sample: np.ndarray) -> int:
    """The number of cells that BIC prefers for a mixture with one diagonal covariance.

    Cells that cut clear clusters into pieces would make the prior too narrow, and the exact
    posterior would then divide those clusters.
    """
    sample = sample[:: 1 + len(sample) // 1000]
    (count, size), floor = sample.shape, 1e-3 * column_variances(sample)

    def score(n_cells: int) -> float:
        cells = k_means(sample, n_cells, np.random.default_rng(0))
        variances = ((sample - cell_means(sample, cells)[cells]) ** 2).mean(0) + floor
        sizes = np.bincount(cells)
        fit = 2 * sizes @ np.log(sizes) - count * np.log(variances).sum()
        return fit - len(sizes) * (size + 1) * np.log(count)

    tried = {min(k, 1 + count // 5) for k in (1, 2, 3, 4, 6, 9, 13, CELLS, 3 * CELLS)}
    return min(max(sorted(tried), key=score), CELLS)


def k_means(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels 0, 1, … from k-means++ and a few Lloyd steps on a sample of standardised rows."""
    picked = np.sort(rng.choice(len(vectors), min(len(vectors), SAMPLE), replace=False))
    sample = np.asarray(vectors[picked], dtype=float)
    centre, scale = sample.mean(0), np.sqrt(column_variances(sample))
    sample = (sample - centre) / scale
    centres = _spread_out(sample, count, rng)
    for _ in range(LLOYD_STEPS):
        centres = cell_means(sample, nearest(sample, centres))
    parts = np.array_split(vectors, 1 + len(vectors) // SAMPLE)
    labels = np.concatenate([nearest((part - centre) / scale, centres) for part in parts])
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def cell_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of the points of each label that occurs."""
    members = sparse.csc_array(
        (np.ones(len(labels), points.dtype), labels, np.arange(len(labels) + 1))
    )
    sizes = np.bincount(labels).astype(points.dtype)
    return (members @ points)[sizes > 0] / sizes[sizes > 0, None]


def _spread_out(sample: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = [sample[rng.integers(len(sample))]]
    distances = ((sample - centres[0]) ** 2).sum(1)
    while len(centres) < count and distances.any():
        centres.append(sample[rng.choice(len(sample), p=distances / distances.sum())])
        distances = np.minimum(distances, ((sample - centres[-1]) ** 2).sum(1))
    return np.array(centres)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The closest centre to each point, found in blocks that stay in the cache."""
    rows = max(2**18 // len(centres), 64)
    lifted = np.vstack([centres.T, -0.5 * np.einsum("ij,ij->i", centres, centres)])
    points = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    blocks = (points[start : start + rows] for start in range(0, len(points), rows))
    return np.concatenate([(block @ lifted).argmax(axis=1) for block in blocks])
