import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import comeplus_ppl as cp
from comeplus_ppl.inference.alignment import best_orders, relabel
from comeplus_ppl.inference.data import Data
from comeplus_ppl.inference.diagnostics import r_hat
from comeplus_ppl.inference.draws import log_joints
from comeplus_ppl.inference.target import Target
from comeplus_ppl.model.program import as_model

rng = np.random.default_rng(0)


def test_switched_labels_are_undone_and_r_hat_then_shows_mixing():
    truth = np.repeat(np.arange(4), 10)
    names = np.repeat([rng.permutation(6) for _ in range(4)], 100, 0)  # one naming a chain
    noisy = np.where(rng.random((400, 40)) < 0.1, rng.integers(6, size=(400, 40)), truth)
    orders = best_orders(np.take_along_axis(names, noisy, 1), truth, np.zeros(6))
    np.testing.assert_array_equal(orders[:, :4], names[:, :4])
    means = 10.0 * names.argsort(1) + rng.normal(size=(400, 6))
    assert r_hat(means.reshape(4, 100, 6)).max() > 2
    assert r_hat(np.take_along_axis(means, orders, 1).reshape(4, 100, 6))[:4].max() < 1.02


def test_components_of_different_kinds_keep_their_places():
    pivot = np.arange(3)
    orders = best_orders(np.array([[1, 2, 0]]), pivot, np.array([0, 1, 1]))
    assert orders[0, 0] == 0


def own_sticks(X, truncation):
    """K − 1 sticks, as NumPyro's tutorials have, and components along a site's second axis."""
    sticks = numpyro.sample("v", dist.Beta(1, 1).expand([truncation - 1]).to_event(1))
    centres = numpyro.sample("c", dist.Normal().expand([3, truncation]).to_event(2))
    scale = numpyro.sample("s", dist.LogNormal().expand([3]).to_event(1))
    left = jax.numpy.pad((1 - sticks).cumprod(), (1, 0), constant_values=1)
    log_weights = jax.numpy.log(jax.numpy.append(sticks, 1) * left)
    numpyro.sample("x", cp.Mixture(log_weights, dist.Normal(centres.T, scale).to_event(1)), obs=X)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    "model",
    [
        cp.Model(components=cp.DiagonalGaussian()),
        cp.Model(cp.Dirichlet(3), cp.TiedGaussian()),
        own_sticks,
    ],
    ids=["sticks", "shared sites", "function"],
)
def test_relabelled_draws_are_the_same_mixture_in_another_order(model):
    X = rng.normal(size=(10, 3))  # D = K, so a site's shape alone does not give it away
    target = Target.of(as_model(model).scaled_to(X), Data((X,)), 3)
    sites = {name: rng.uniform(0.1, 0.9, (5, *s.shape)) for name, s in target.sites.items()}
    orders = np.array([rng.permutation(3) for _ in range(5)])
    before, after = (
        next(log_joints(target, values, Data((X,))))
        for values in (sites, relabel(target, sites, orders))
    )
    np.testing.assert_allclose(after, np.take_along_axis(before, orders[:, None], 2))
