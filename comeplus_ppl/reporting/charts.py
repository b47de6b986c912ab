"""The charts of a result, ready for any means of drawing."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..results import Fit
from .maps import PALETTE, colours_of
from .results import Result, posterior_of, thin
from .tables import COVERAGE, communities_of

MOST_POINTS = 400
BLUE, ORANGE = PALETTE[:2]


class Series(NamedTuple):
    """A named line in one colour, or, given ``bounds`` of shape (2, points), coloured intervals."""

    name: str
    x: np.ndarray
    y: np.ndarray
    colours: list[str]
    bounds: np.ndarray | None = None


class Chart(NamedTuple):
    """Series over a whole-numbered x. ``marked`` is a value of x to point out."""

    title: str
    caption: str
    x_label: str
    y_label: str
    series: list[Series]
    log_x: bool = False
    log_y: bool = False
    marked: int | None = None


def weights_chart(result: Result) -> Chart:
    """A sampler's draws give the intervals; otherwise Beta(N_k, N − N_k) does, N_k expected."""
    posterior = posterior_of(result)
    shown = thin(np.arange(posterior.n_communities), MOST_POINTS)
    if posterior.inference.samples:
        weights, bounds = posterior.weights, posterior.interval("weights", COVERAGE)
    else:
        counts = communities_of(result).expected_size[: posterior.n_communities]
        weights, tails = counts / counts.sum(), (1 + np.array([[-COVERAGE], [COVERAGE]])) / 2
        bounds = betaincinv(counts, np.maximum(counts.sum() - counts, 1e-9), tails)
    colours = colours_of(result)
    series = Series("", shown, weights[shown], [colours[k] for k in shown], bounds[:, shown])
    caption = f"Each community's share of the mixture, with a {COVERAGE:.0%} credible interval."
    if len(shown) < len(weights):
        caption += f" {len(shown)} of the {len(weights):,} are drawn."
    is_wide = len(weights) > 10 and bool(weights.max() > 30 * weights.min())
    return Chart("Weights", caption, "community", "weight", [series], log_y=is_wide)


def ladder_chart(fit: Fit) -> Chart:
    counts, modularity, leak = np.array(fit.ladder.rungs[::-1]).T
    divided = np.isfinite(leak)
    series = [Series("modularity", counts, modularity, [BLUE])]
    if divided.any():
        series.append(Series("leak", counts[divided], leak[divided], [ORANGE]))
    caption = (
        "The partitions from coarse to fine; the dashed line marks this fit's. The leak is the "
        "edge weight between communities over that expected by chance."
    )
    is_wide = bool(counts[-1] > 30 * counts[0])
    return Chart(
        "Ladder", caption, "communities", "score", series, is_wide, False, fit.n_communities
    )


def elbo_chart(result: Result) -> Chart:
    """Without a trace there is no series, and the caption says why."""
    posterior = posterior_of(result)
    steps = thin(np.arange(len(posterior.elbo)), MOST_POINTS)
    series = [Series("", steps + 1, posterior.elbo[steps], [BLUE])] if len(steps) else []
    is_bound = posterior.objective == "ELBO"
    what = "The evidence lower bound" if is_bound else "Bethe's estimate of the log evidence"
    caption = f"{what} after each step of {posterior.method}."
    if len(steps) == 0:
        caption = f"{posterior.method} is a sampler, so it has no ELBO."
    return Chart("ELBO" if is_bound else "Log evidence", caption, "step", "nats", series)
