"""The Gamma factors that are cut off at 1, against SciPy's integrals."""

import jax
import numpy as np
import pytest
from scipy import integrate

import comeplus_ppl as cp

ABOVE = [(0, 1 / 8), (0, 1e-6), (3, 0.5), (40, 2), (2, 300), (5e4, 1e3), (1e3, 5e4)]
BELOW = [(1, 1), (1, 500), (30, 100), (300, 2), (5e4, 1e3), (1e3, 5e4), (4e5, 4e5)]
CASES = {cp.GammaAboveOne: ABOVE, cp.GammaBelowOne: BELOW}
LEVELS = np.array([0.01, 0.3, 0.5, 0.9, 0.999])


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


def on_a_grid(kind, concentration, rate):
    """Values of log x, their normalised density, and the log normaliser."""
    peak = np.log(np.clip(concentration / rate, kind.low, kind.high))
    reach = np.geomspace(1e-9, 40, 40_000)
    logs = np.r_[peak - reach[::-1], peak, peak + reach]
    logs = logs[logs >= 0] if kind.low else logs[logs <= 0]
    heights = concentration * logs - rate * np.exp(logs)
    density = np.exp(heights - heights.max())
    mass = integrate.trapezoid(density, logs)
    return logs, density / mass, np.log(mass) + heights.max()


@pytest.mark.parametrize("kind", CASES)
def test_moments_and_quantiles(kind):
    @jax.jit
    def figures(factor):
        quantiles = jax.vmap(lambda p: factor.quantile(p * np.ones(7)), out_axes=1)(LEVELS)
        return factor.mean, factor.mean_log, factor.log_normaliser(), quantiles

    found = jax.device_get(figures(kind(*np.array(CASES[kind], float).T)))
    for case, mean, mean_log, normaliser, quantiles in zip(CASES[kind], *found, strict=True):
        logs, density, log_mass = on_a_grid(kind, *case)
        assert mean == pytest.approx(integrate.trapezoid(density * np.exp(logs), logs), rel=1e-4)
        assert mean_log == pytest.approx(integrate.trapezoid(density * logs, logs), rel=1e-4)
        assert normaliser == pytest.approx(log_mass, abs=1e-4)
        below = integrate.cumulative_trapezoid(density, logs, initial=0)
        np.testing.assert_allclose(np.interp(np.log(quantiles), logs, below), LEVELS, atol=3e-3)


@pytest.mark.parametrize("kind", CASES)
def test_the_density_is_normalised_and_gives_the_divergence(kind):
    factor, prior = kind(np.array(3.0), np.array(2.0)), kind(np.array(1.0), np.array(0.5))
    x = np.linspace(max(kind.low, 1e-9), min(kind.high, 30), 100_001)
    log_prob = jax.jit(lambda each: each.distribution().log_prob(x))
    own, other = np.asarray(log_prob(factor)), np.asarray(log_prob(prior))
    assert integrate.simpson(np.exp(own), x=x) == pytest.approx(1, abs=1e-6)
    divergence = integrate.simpson(np.exp(own) * (own - other), x=x)
    assert jax.jit(kind.kl)(factor, prior) == pytest.approx(divergence, abs=1e-6)
