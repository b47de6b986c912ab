"""All that differs between ArviZ 0.23 (Python 3.11) and ArviZ 1.x (later Pythons)."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.x once a day
    import arviz as az

LEGACY = az.__version__.startswith("0.")


class Loo(NamedTuple):
    """Pareto-smoothed leave-one-out cross-validation."""

    elpd: float
    se: float
    unreliable: float
    """The share of points whose Pareto k is above 0.7."""


def container(groups: dict[str, Any]) -> Any:
    """The object that ArviZ's functions take: an ``InferenceData``, or in 1.x a ``DataTree``."""
    return az.InferenceData(**groups) if LEGACY else xr.DataTree.from_dict(groups)


def loo(data: Any) -> Loo:
    """ArviZ's LOO. What it would warn of is in ``unreliable``."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = az.loo(data, pointwise=True)
    elpd = found.elpd_loo if LEGACY else found.elpd
    return Loo(float(elpd), float(found.se), float((np.asarray(found.pareto_k) > 0.7).mean()))


def pareto_k(log_weights: np.ndarray) -> float:
    """The shape k-hat of the upper tail of importance weights."""
    centred = log_weights - log_weights.max()
    with np.errstate(all="ignore"):
        if LEGACY:
            return float(az.psislw(centred)[1])
        from arviz_stats.base import array_stats

        return float(array_stats.psislw(-centred)[1])  # 1.x takes log likelihoods, and negates them
