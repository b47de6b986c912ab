"""All that differs between ArviZ 0.23 (Python 3.11) and ArviZ 1.x (later Pythons)."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import logsumexp

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.x once a day
    import arviz as az

LEGACY = az.__version__.startswith("0.")

SAMPLE = ("chain", "draw")


class Loo(NamedTuple):
    """Pareto-smoothed leave-one-out cross-validation."""

    elpd: float
    se: float
    unreliable: float
    """The share of points whose Pareto k is above ArviZ's threshold for this many draws."""


def container(groups: dict[str, Any]) -> Any:
    """The object that ArviZ's functions take: an ``InferenceData``, or in 1.x a ``DataTree``."""
    return az.InferenceData(**groups) if LEGACY else xr.DataTree.from_dict(groups)


def loo(log_likelihoods: np.ndarray, log_ratios: np.ndarray | float = 0.0) -> Loo:
    """PSIS-LOO from (draws, points) log likelihoods.

    Draws from an approximation need their ``log_ratios``, log p(data, draw) − log q(draw), as in
    Magnusson, Andersen, Jonasson and Vehtari (2019).
    """
    weights, shapes = _smoothed(log_ratios - log_likelihoods.T)
    pointwise = logsumexp(weights + log_likelihoods.T, 1) - logsumexp(weights, 1)
    threshold = min(1 - 1 / np.log10(len(log_likelihoods)), 0.7)
    error = np.sqrt(len(pointwise) * pointwise.var())
    return Loo(float(pointwise.sum()), float(error), float(np.mean(shapes > threshold)))


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape k-hat of the upper tail of importance weights."""
    return float(_smoothed(log_weights[None])[1][0])


def _smoothed(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pareto-smoothed (points, draws) log weights, and each point's k. Equal weights have 0."""
    smoothed, shapes = log_weights - log_weights.max(1, keepdims=True), np.zeros(len(log_weights))
    varies = smoothed.min(1) < -1e-9
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if varies.any() and LEGACY:
            smoothed[varies], shapes[varies] = az.psislw(smoothed[varies])
        elif varies.any():  # 1.x takes log likelihoods, and negates them
            from arviz_stats.base import array_stats

            smoothed[varies], shapes[varies] = array_stats.psislw(-smoothed[varies])
    return smoothed, shapes
