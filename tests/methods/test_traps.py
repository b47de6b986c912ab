"""Ways in which NumPyro and JAX give silently wrong answers, and that we do not."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import log_density
from scipy import special, stats

import comeplus_ppl as cp
from comeplus_ppl.inference import guide
from comeplus_ppl.inference.data import Data
from comeplus_ppl.inference.lapack import unbatched
from comeplus_ppl.inference.nuts import Density
from comeplus_ppl.inference.offsets import shift
from comeplus_ppl.inference.replicates import new_vectors
from comeplus_ppl.inference.sweeps import local_step, statistics_of
from comeplus_ppl.inference.target import Target, Unconstrained
from comeplus_ppl.inference.updates import elbo, global_step
from comeplus_ppl.model.factors import Wishart

pytestmark = pytest.mark.usefixtures("float64")

X = np.random.default_rng(0).normal(size=(30, 2)) + np.arange(30)[:, None] % 3


def test_svis_gradient_is_unbiased_and_quiet():
    """Wishart, categorical and Beta factors at ρ = 0.01, on minibatches, against autodiff."""
    model, data = cp.Model(cp.StickBreaking(0.01)).scaled_to(X), Data((X,))
    q, _ = global_step(model, statistics_of(model, data, np.arange(30) // 10, 4))
    anchor, target = guide.Guide(q, {}), Target.of(model, data, 4)
    offsets = jax.tree.map(lambda leaf: jnp.full_like(leaf, 0.3), anchor)

    def estimate(offsets, key):
        first, second = jax.random.split(key)
        batch = guide.Batch((jax.random.choice(first, X, (15,), replace=False),), 2.0)
        programs = guide.model, guide.guide
        return -guide.Loss().loss(
            second, {"_guide_offsets": offsets}, *programs, target, anchor, batch, True
        )

    def exact(offsets, statistics):
        return elbo(model, anchor.shifted(offsets).declared, statistics)

    statistics = local_step(model, jax.jit(anchor.shifted)(offsets).declared, data)
    truth = jax.jit(jax.value_and_grad(exact))(offsets, statistics)
    keys = jax.random.split(jax.random.key(0), 10_000)
    draws = jax.lax.map(lambda key: jax.value_and_grad(estimate)(offsets, key), keys)
    for found, wanted in zip(*map(jax.tree.leaves, jax.device_get((draws, truth))), strict=True):
        assert (np.abs(found.mean(0) - wanted) <= 4.5 * found.std(0) / 100 + 1e-8).all()
    # A score-function gradient carries the whole log density, some hundred nats, as noise.
    assert np.asarray(draws[1].declared["precision_trils"].scale_tril).std(0).max() < 10


def test_gradient_steps_cannot_leave_a_wishart_with_too_few_degrees_of_freedom():
    anchor = Wishart(np.array(3.5), np.eye(4))
    moved = jax.jit(shift)(anchor, Wishart(np.array(-40.0), np.zeros((4, 4))))
    assert 3 < moved.dof < 3.001
    assert moved.distribution().has_rsample


def test_nuts_does_not_renormalise_the_truncated_weights():
    family = cp.DiagonalGaussian(centre=0.0, spread=4.0, variance=1.0, dof=2.0)
    model = cp.Model(cp.StickBreaking(2.0), family).scaled_to(X)
    free = {"sticks": np.array([-1.0, -2.0]), "means": X[:2], "precisions": X[2:4] / 3}
    zero, one = jax.tree.map(np.zeros_like, free), jax.tree.map(np.ones_like, free)
    density = Density(Target.of(model, Data((X,)), 2), (X,), zero, one)

    sticks, precisions = special.expit(free["sticks"]), np.exp(free["precisions"])
    weights = np.array([sticks[0], (1 - sticks[0]) * sticks[1]])  # their sum is about a third
    components = stats.norm(free["means"], precisions**-0.5).pdf(X[:, None]).prod(2)
    wanted = np.log(components @ weights).sum() + stats.norm(0, 2).logpdf(free["means"]).sum()
    wanted += np.log(stats.beta(1, 2).pdf(sticks) * sticks * (1 - sticks)).sum()
    wanted += np.log(stats.expon.pdf(precisions) * precisions).sum()
    assert -jax.jit(Density.potential)(density, free) == pytest.approx(wanted)


def test_a_stick_that_rounds_to_one_keeps_its_density_and_gradient():
    def density(logit):
        model = Unconstrained({"stick": logit})
        model.fn = lambda: numpyro.sample("stick", dist.Beta(1.0, 0.01))
        return log_density(model, (), {}, {})[0]

    value, gradient = jax.jit(jax.value_and_grad(density))(200.0)
    assert (value, gradient) == pytest.approx((np.log(0.01) - 2, -0.01))


def test_new_data_do_not_pile_the_missing_weight_on_the_last_component():
    model = cp.Model(components=cp.DiagonalGaussian()).scaled_to(X)
    values = {
        "sticks": np.array([[0.1, 1 / 9]]),
        "means": np.array([[[-9.0, 0.0], [9.0, 0.0]]]),
        "precisions": np.ones((1, 2, 2)),
    }
    vectors = new_vectors(Target.of(model, Data((X,)), 2), values, 4000, jax.random.key(0))
    assert (vectors[0, :, 0] > 0).mean() == pytest.approx(0.5, abs=0.04)


def test_concurrent_batched_solves_finish_with_the_right_gradient():
    trils = np.tril(np.random.default_rng(0).normal(size=(20, 32, 32))) / 30 + np.eye(32)

    def total(scale):
        solve = jax.scipy.linalg.solve_triangular
        return sum(solve(scale * i * trils, trils, lower=True).sum() for i in (1, 2, 4))

    found = jax.jit(jax.value_and_grad(unbatched(total)))(1.0)
    assert found == pytest.approx((1120, -1120))
