"""Factors against SciPy, and the packed quadratic forms against their definitions."""

import jax
import numpy as np
import pytest
from scipy import stats

from comeplus_ppl.model import factors, quadratic
from comeplus_ppl.model.linalg import inverse_tril

A = np.array([[1.2, 0.0], [0.5, 0.7]])
B = np.array([[0.8, 0.0], [-0.3, 1.1]])

FAMILIES = {
    factors.Beta: ((2.0, 3.5), (1.0, 0.7), stats.beta),
    factors.Gamma: ((4.0, 2.0), (1.5, 0.5), lambda a, rate: stats.gamma(a, scale=1 / rate)),
    factors.Normal: ((1.0, 0.5), (-1.0, 2.0), lambda mean, var: stats.norm(mean, var**0.5)),
    factors.Dirichlet: (([2.0, 3.0, 5.0],), ([1.0, 0.5, 2.0],), stats.dirichlet),
    factors.MultivariateNormal: (
        ([1.0, 0.0], A),
        ([0.0, 1.0], B),
        lambda mean, tril: stats.multivariate_normal(mean, tril @ tril.T),
    ),
    factors.Wishart: (
        (7.0, A),
        (4.0, B),
        lambda dof, tril: stats.wishart(float(dof), tril @ tril.T),
    ),
}


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_mean_and_divergence_match_scipy(family):
    *parameters, reference = FAMILIES[family]
    q, prior = (family(*map(np.array, values)) for values in parameters)
    many = factors.repeat(q, 4000)
    point, mean, kl = jax.jit(lambda key: (many.draw(key), q.mean, q.kl(prior)))(jax.random.key(0))
    draws = np.asarray(point.mean)
    assert np.all(abs(draws.mean(0) - mean) < 4 * draws.std(0) / len(draws) ** 0.5)
    if family in (factors.Dirichlet, factors.Wishart):
        draws = np.moveaxis(draws, 0, -1)
    ratios = reference(*q).logpdf(draws) - reference(*prior).logpdf(draws)
    assert abs(ratios.mean() - kl) < 4 * ratios.std() / len(ratios) ** 0.5


def test_many_concurrent_factorisations_return_and_are_right():
    """Batched, these calls deadlock jaxlib 0.10 on a machine with few cores."""
    roots = np.random.default_rng(0).normal(size=(4, 40, 32, 64))
    stacks = roots @ roots.mT
    trils = np.array(jax.jit(lambda each: [inverse_tril(stack) for stack in each])(list(stacks)))
    np.testing.assert_allclose(trils, np.linalg.cholesky(np.linalg.inv(stacks)), atol=1e-12)


def test_wide_forms_equal_the_products_that_they_avoid():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=(9, 70)), rng.random((9, 3))
    features = np.array([np.outer(row, row)[np.triu_indices(70)] for row in y])
    table = rng.normal(size=(3, features.shape[1]))
    np.testing.assert_allclose(jax.jit(quadratic.wide_forms)(table, y), features @ table.T)
    np.testing.assert_allclose(jax.jit(quadratic.wide_moments)(weights, y), weights.T @ features)
