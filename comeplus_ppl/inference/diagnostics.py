"""R-hat and effective sample size, rank-normalised as in Vehtari et al. (2021)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .method import Inference
from .questions import sizes_of

R_HAT = 1.05
LEAST_ESS = 100
DIVERGENT_SHARE = 0.01


class Mixing(NamedTuple):
    """The worst figures among the log likelihood and each community's weight and mean."""

    r_hat: float
    ess: float
    divergent: float
    """The share of NUTS's transitions that diverged."""

    @property
    def converged(self) -> bool:
        return self.r_hat <= R_HAT and self.ess >= LEAST_ESS and self.divergent <= DIVERGENT_SHARE


def mixing(found: Inference) -> Mixing:
    """How well a sampler's label-aligned chains mixed."""
    used = np.unique(found.responsibilities.argmax(1))
    totals = found.sample_stats["total_log_likelihood"]
    if found.partitions is not None:
        return mixing_of_partitions(found.partitions, totals, len(used))
    watched = [found.samples[name][:, :, used] for name in ("weights", "means")]
    watched.append(totals)
    draws = np.concatenate([array.reshape(*array.shape[:2], -1) for array in watched], 2)
    return mixing_of(draws, float(np.mean(found.sample_stats.get("diverging", 0))))


def mixing_of_partitions(partitions: np.ndarray, totals: np.ndarray, count: int) -> Mixing:
    """On a graph, the log likelihood, K and the sizes of the ``count`` communities are watched."""
    sizes = sizes_of(partitions, count)
    return mixing_of(np.dstack([totals, np.count_nonzero(sizes, 2), sizes[:, :, :count]]))


def mixing_of(draws: np.ndarray, divergent: float = 0.0) -> Mixing:
    """The worst figures among (chain, draw, quantity). A constant has none."""
    draws = draws[:, :, np.ptp(draws, axis=(0, 1)) > 0]
    return Mixing(float(r_hat(draws).max()), float(bulk_ess(draws).min()), divergent)


def r_hat(draws: np.ndarray) -> np.ndarray:
    """The larger of the split R-hats of the bulk and the tails, for (chain, draw, quantity)."""
    from numpyro import diagnostics

    folded = np.abs(draws - np.median(draws, axis=(0, 1)))
    with np.errstate(divide="ignore", invalid="ignore"):  # two values may fold into one
        return np.fmax(*(diagnostics.gelman_rubin(_split_scores(x)) for x in (draws, folded)))


def bulk_ess(draws: np.ndarray) -> np.ndarray:
    """The effective sample size for the bulk, for (chain, draw, quantity)."""
    from numpyro import diagnostics

    count = draws.shape[0] * draws.shape[1]
    sizes = diagnostics.effective_sample_size(_split_scores(draws))
    # An antithetic chain can make the estimate negative; ArviZ and Stan cap it in the same way.
    return 1 / np.maximum(1 / sizes, 1 / (count * np.log10(count)))


def _split_scores(draws: np.ndarray) -> np.ndarray:
    """Half-chains of the normal scores of the draws' ranks."""
    from scipy.stats import rankdata

    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    ranks = rankdata(halves.reshape(-1, halves.shape[2]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(halves.shape)
