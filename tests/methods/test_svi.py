"""SVI by gradients alone: a start given as ``init`` turns the moves off."""

import numpy as np
import pytest

import comeplus_ppl as cp
from comeplus_ppl.inference.data import Data
from comeplus_ppl.inference.sweeps import sweep


def scrambled(labels):
    """The labels, with four in ten shuffled. The sizes, and so the order of the sticks, stay."""
    rng, start = np.random.default_rng(0), labels.copy()
    chosen = rng.random(len(labels)) < 0.4
    start[chosen] = rng.permutation(start[chosen])
    return start


def gap(X, labels, method, model=None):
    """CAVI's ELBO less SVI's, and both fits."""
    exact = cp.fit_mixture(X, cp.CAVI(tol=1e-10, moves=False), model, init=labels)
    found = cp.fit_mixture(X, method, model, init=scrambled(labels))
    return exact.elbo[-1] - found.elbo[-1], exact, found


@pytest.mark.parametrize("family", [cp.Gaussian(), cp.PaperGaussian()], ids=["free", "paper"])
def test_svi_ends_at_cavis_fixed_point(clusters, family):
    X, labels = clusters
    shortfall, exact, found = gap(X, labels, cp.SVI(), cp.Model(components=family))
    assert found.converged
    assert -1e-6 < shortfall < 0.5
    q = found.q
    for _ in range(100):
        q, _, bound = sweep(found.model, q, Data((X,)))
    assert float(bound) == pytest.approx(exact.elbo[-1], abs=1e-4)
    np.testing.assert_allclose(q["means"].mean, exact.q["means"].mean, atol=1e-3)


@pytest.mark.parametrize("concentration", [0.1, 0.001])
def test_a_small_concentration_is_not_biased_by_saturated_sticks(clusters, concentration):
    shortfall, exact, found = gap(*clusters, cp.SVI(), cp.Model(cp.StickBreaking(concentration)))
    assert abs(shortfall) < 0.5
    np.testing.assert_allclose(found.q["sticks"].b[:3], exact.q["sticks"].b[:3], rtol=0.1)


def test_minibatches_reach_the_same_posterior(clusters):
    shortfall, exact, found = gap(*clusters, cp.SVI(batch_size=50))
    assert abs(shortfall) < 0.5
    counts = [posterior.q["precision_trils"].dof[:3] for posterior in (found, exact)]
    np.testing.assert_allclose(*counts, rtol=0.2)


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e3, 0), (1, 1e4)])
def test_one_step_size_suits_every_scale(clusters, scale, shift):
    X, labels = clusters
    shortfall, _, found = gap((X * scale + shift).astype(np.float32), labels, cp.SVI())
    assert abs(shortfall) < 0.5
    np.testing.assert_array_equal(found.labels, labels)


@pytest.mark.bitwise
def test_a_run_cut_short_is_not_converged_and_a_seed_repeats(clusters):
    first, second = (cp.fit_mixture(clusters[0], cp.SVI(max_steps=200)) for _ in range(2))
    assert not first.converged
    np.testing.assert_array_equal(first.elbo, second.elbo)
