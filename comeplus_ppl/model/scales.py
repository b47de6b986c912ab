"""The scales of the data, from which priors are set."""

from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.linalg import eigvalsh

from .cells import cell_means, nearest, renumber, settled, spread_out

SAMPLE = 10_000
"""The most rows that k-means learns from."""

MOST_CELLS = 200
"""The most k-means cells whose pooled covariance stands for that of one component."""

FEW = 4
"""So few cells are whole clusters and not pieces. In fewer dimensions than this, a component is
cheap and the exact posterior cuts such clusters up, unless the prior's deviations are doubled."""

SHRINKAGE = 0.03

FAR = 20
"""An outlier is this many times further from a column's median than nine rows in ten."""


def sample_indices(count: int, most: int = SAMPLE) -> np.ndarray:
    """A fixed random choice of rows, in order. A stride could fall in step with the rows' order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sample_rows(rows: Any, most: int = SAMPLE) -> Any:
    """The rows at `sample_indices`."""
    return rows[sample_indices(len(rows), most)]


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


def without_outliers(rows: np.ndarray) -> np.ndarray:
    """The rows that set the scales. One far row would make all the others look like one point."""
    some = sample_rows(rows, 1000)
    median = np.median(some, 0)
    reach = FAR * np.quantile(np.abs(some - median), 0.9, axis=0, method="lower")
    is_far = ((np.abs(rows - median) > reach) & (reach > 0)).any(1)
    return rows[~is_far] if 0 < is_far.mean() < 0.5 else rows


def standard_units(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of each column, without outliers."""
    typical = without_outliers(rows)
    return typical.mean(0), np.sqrt(column_variances(typical))


def extent(rows: np.ndarray) -> np.ndarray:
    """(2, D): how far outliers move the mean, and a variance that reaches them from the rest."""
    typical = without_outliers(rows)
    if typical is rows:
        return np.stack([np.zeros(rows.shape[1]), column_variances(rows)])
    centre = column_means(typical)
    reach = np.abs(np.nan_to_num(rows - centre)).max(0) / 3
    return np.stack([column_means(rows) - centre, np.maximum(column_variances(typical), reach**2)])


def rounding_steps(rows: np.ndarray) -> np.ndarray:
    """The gap beside most of a column's values, or 0 if they are not evenly spaced."""
    steps = np.zeros(rows.shape[1])
    for at, column in enumerate(sample_rows(rows, 1000).T):
        values, counts = np.unique(column, return_counts=True)
        if 1 < len(values) < len(column) / 2:
            gaps = np.repeat(np.diff(values), np.minimum(counts[:-1], counts[1:]))
            step = np.quantile(gaps, 0.5, method="lower")
            is_even = np.mean(np.abs(gaps / step - 1) < 0.05) > 0.75
            steps[at] = step if is_even else 0
    return steps


class LocalScales(NamedTuple):
    """The spread within k-means cells, shrunk a little so that no direction is flat.

    Attributes:
        residuals: (n, D), scaled so that their squares sum to the pooled part.
        floor: (D,) the spherical part, and the rounding.
        is_flat: (D,) 1 for a column that is constant within most cells but not rounded, else 0.
        rounding: (D,) the variance of the error of rounding, step² / 12.
    """

    residuals: Any
    floor: Any
    is_flat: Any
    rounding: Any

    @classmethod
    def of(cls, rows: Any) -> "LocalScales":
        sample = sample_rows(rows)
        stacked = measure(_within_cells, sample, (len(sample) + 3, sample.shape[1]))
        return cls(stacked[:-3], *stacked[-3:])

    @property
    def covariance(self) -> Any:
        return self.residuals.T @ self.residuals + np.eye(len(self.floor)) * self.floor

    @property
    def variances(self) -> Any:
        return (self.residuals**2).sum(0) + self.floor


def _within_cells(sample: np.ndarray) -> np.ndarray:
    n_rows, sample = len(sample), without_outliers(sample)
    steps = rounding_steps(sample)
    rounding = steps**2 / 12
    count = _cell_count(sample, rounding)
    cells = k_means(sample, count, np.random.default_rng(0))
    centres, variances = cell_means(sample, cells), column_variances(sample)
    residuals = (sample - centres[cells]) / max(len(sample) - len(centres), 1) ** 0.5
    if count <= FEW and sample.shape[1] < FEW:
        residuals *= 2
    floor = SHRINKAGE * max(np.mean((residuals**2).sum(0) / variances), 1e-3) * variances
    rounding *= steps > variances**0.5 / 4  # no component is as narrow as a finer step
    is_flat = np.mean(residuals**2 * len(residuals) < 1e-9 * floor, 0) > 0.5
    residuals = np.pad(residuals, ((0, n_rows - len(sample)), (0, 0)))
    return np.vstack(
        [residuals * (1 - SHRINKAGE) ** 0.5, floor + rounding, is_flat * (rounding == 0), rounding]
    )


def _cell_count(sample: np.ndarray, rounding: np.ndarray) -> int:
    """The number of cells that BIC prefers for a mixture with one shared covariance.

    Cells that cut clear clusters into pieces would make the prior too narrow, and the exact
    posterior would then divide those clusters. Cells that hold several would make it merge them.
    """
    sample = sample_rows(sample, 2000)
    variances = column_variances(sample)
    sample = (sample - sample.mean(0)) / variances**0.5
    blur = len(sample) * rounding / variances  # or cells would gather at the round values
    count, size = sample.shape
    seeds = spread_out(sample, min(MOST_CELLS, 1 + count // 10), np.random.default_rng(0))

    def score(n_cells: int) -> float:
        cells = renumber(nearest(sample, settled(sample, seeds[:n_cells], 4)))
        residuals, sizes = sample - cell_means(sample, cells)[cells], np.bincount(cells)
        has_rows_to_spare = count >= 10 * size
        if has_rows_to_spare:
            spectrum = eigvalsh(residuals.T @ residuals + np.diag(blur))
        else:
            spectrum = (residuals**2).sum(0) + blur
        fit = 2 * sizes @ np.log(sizes) - count * np.log(spectrum / count + 1e-3).sum()
        return fit - len(sizes) * (size + 1) * np.log(count)

    tried = np.geomspace(1, MOST_CELLS, 16).round().astype(int).clip(1, len(seeds))
    return max(np.unique(tried), key=score)


def k_means(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labels 0, 1, … from k-means on a sample of the rows, in standard units."""
    sample = np.asarray(sample_rows(vectors), dtype=float)
    centre, scale = standard_units(sample)
    sample = (sample - centre) / scale
    centres = settled(sample, spread_out(sample, count, rng))
    parts = np.array_split(vectors, 1 + len(vectors) // SAMPLE)
    return renumber(np.concatenate([nearest((part - centre) / scale, centres) for part in parts]))
