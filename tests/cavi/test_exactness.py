"""The fast path against the NumPyro definition, the paper's equations and autodiff."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import digamma, softmax

import comeplus_ppl as cp
from comeplus_ppl.inference import sweeps, updates
from comeplus_ppl.inference.data import Data
from comeplus_ppl.inference.gains import merge_gains

RNG = np.random.default_rng(0)
Z = RNG.integers(3, size=120)
X = RNG.normal(size=(120, 2)) + 2 * np.eye(3, 2)[Z]
PAPER = cp.Model(cp.StickBreaking(0.1), cp.PaperGaussian())


def some(values):
    return np.where(RNG.random(len(Z)) < 0.3, np.nan, values)


OBSERVATIONS = (cp.KnownLabels(some(Z % 2)), cp.Categorical(some(Z)), cp.Continuous(some(X[:, 0])))


class PrintedSticks(cp.StickBreaking):
    def expected_log_weights(self, q):
        return q["sticks"].mean_log + jnp.cumsum(q["sticks"].mean_log)


@pytest.mark.parametrize(
    "model",
    [
        cp.Model(components=cp.Gaussian(resolution=0.1)),
        PAPER,
        cp.Model(cp.Dirichlet(3), cp.TiedGaussian(), OBSERVATIONS),
    ],
    ids=["free", "paper", "finite, tied, labels, attributes"],
)
def test_the_elbo_is_numpyros_and_each_update_is_its_optimum(model):
    figures = cp.check(model, X)
    assert figures["gradient after an update"] < 1e-9
    assert figures["fall of the ELBO"] < 1e-9


def test_the_checker_catches_the_printed_equation_12():
    with pytest.raises(AssertionError, match=r"(?s)update of 'sticks'.*ELBO's value"):
        cp.check(cp.Model(PrintedSticks(), cp.DiagonalGaussian()))


def test_a_sweep_of_the_papers_family_is_equations_7_to_12():
    model, data = PAPER.scaled_to(X), Data((X,))
    old = jax.device_get(updates.global_step(model, sweeps.statistics_of(model, data, Z))[0])
    new = jax.device_get(sweeps.sweep(model, old, data)[0])

    (a, b), tau, (c, tril) = old["sticks"], old["means"].mean, old["precision_trils"]
    scale, offsets = tril @ tril.mT, X[:, None] - tau
    left = digamma(b) - digamma(a + b)
    log_weights = digamma(a) - digamma(a + b) + np.cumsum(left) - left
    log_det = digamma(c / 2) + digamma((c - 1) / 2) + np.linalg.slogdet(2 * scale)[1]
    square = np.einsum("nkd,kde,nke->nk", offsets, scale, offsets) + np.einsum("kdd->k", scale)
    xi = softmax(log_weights + (log_det - c * square) / 2, 1)
    for k, count in enumerate(xi.sum(0)):
        precision = c[k] * scale[k]
        mean = np.linalg.solve(np.eye(2) + count * precision, precision @ (xi[:, k] @ X))
        B = (count + 1) * np.eye(2) + (xi[:, k] * (X - mean).T) @ (X - mean)
        dof, root = (leaf[k] for leaf in new["precision_trils"])
        assert new["sticks"].a[k] == pytest.approx(1 + count)
        assert new["sticks"].b[k] == pytest.approx(0.1 + xi[:, k + 1 :].sum())
        np.testing.assert_allclose(new["means"].mean[k], mean)
        np.testing.assert_allclose(np.linalg.inv(root @ root.T), B)
        assert dof == pytest.approx(2 + 2 + count)


@pytest.mark.parametrize("dimensions", [3, 30])
def test_slabs_in_float32_give_the_dense_float64_statistics(dimensions):
    rng = np.random.default_rng(1)
    labels = rng.integers(4, size=17_000)
    vectors = 50 + rng.normal(size=(len(labels), dimensions)) + labels[:, None] * 0.4
    model, data = cp.Model().scaled_to(vectors), Data((vectors,))
    q, _ = updates.global_step(model, sweeps.statistics_of(model, data, labels))
    found = sweeps.local_step(model, q, data)
    with jax.enable_x64(True):
        parameters = updates.natural_parameters(model, q)
        xi = softmax(jax.jit(updates.expected_log_joint)(model, parameters, (vectors,)), 1)
    lifted = np.c_[np.ones(len(xi)), vectors - model.components.centre]
    sums = [((share * lifted.T) @ lifted)[np.triu_indices(dimensions + 1)] for share in xi.T]
    assert data.dtype == np.float32
    np.testing.assert_allclose(found.sums[0], sums, atol=0.05)
    assert found.entropy == pytest.approx(-(xi * np.log(xi)).sum(), rel=1e-5)


def test_a_merge_gain_is_the_change_in_the_elbo():
    model, data = cp.Model().scaled_to(X), Data((X,))
    statistics = sweeps.statistics_of(model, data, Z, 20)
    q, before = updates.global_step(model, statistics)
    gains = merge_gains(model, q, statistics, np.array([[1, 0], [0, 2], [1, 2]]))
    for gain, target in zip(gains, ([0, 0, 1], [0, 1, 0], [0, 1, 1]), strict=True):
        merged = sweeps.statistics_of(model, data, np.array(target)[Z], 20)
        after = updates.global_step(model, merged)[1]
        assert gain == pytest.approx(float(after) - float(before), abs=1e-3)


def test_the_pull_on_the_points_is_the_papers_gradient():
    xi = softmax(2 * np.eye(3)[Z], 1)
    posterior = cp.Posterior.from_memberships(X, xi, cp.Model(), 20)
    offsets = posterior.means - X[:, None]
    dof, tril = (array[posterior.components] for array in posterior.q["precision_trils"])
    precisions = dof[:, None, None] * tril @ tril.mT
    expected = np.einsum("nk,kde,nke->nd", posterior.memberships, precisions, offsets)
    np.testing.assert_allclose(posterior.point_gradients(), expected, atol=1e-9)


def test_a_long_truncation_with_tiny_concentration_has_finite_gradients():
    model = cp.Model(cp.StickBreaking(1e-8)).scaled_to(X)
    statistics = sweeps.statistics_of(model, Data((X,)), Z, 100)
    q, bound = updates.global_step(model, statistics)
    with jax.enable_x64(True):
        gradient = jax.jit(jax.grad(updates.elbo, 1))(model, q, statistics)
    assert all(np.isfinite(leaf).all() for leaf in [bound, *jax.tree.leaves(gradient)])
