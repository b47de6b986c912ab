import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, sparse, special, stats

import comeplus_ppl as cp
from comeplus_ppl.inference.method import Inference

SHARES = np.array([[0.9, 0.1, 0], [0.6, 0.3, 0.1], [0.7, 0, 0.3], [0.2, 0.8, 0]])
IDS = [1, "1", (0, 1), "z"]


def with_shares(shares, ids=None):
    found = Inference(sparse.csr_array(shares), True)
    return cp.Posterior(cp.Model(), np.zeros((len(shares), 1)), "CAVI", found, ids)


def test_k_distribution_matches_enumeration():
    exact = np.zeros(4)
    for z in itertools.product(range(3), repeat=4):
        exact[len(set(z))] += SHARES[range(4), z].prod()
    found = with_shares(SHARES).k_distribution()
    assert list(found.index) == [1, 2, 3]
    np.testing.assert_allclose(found, exact[1:], atol=0.04)


def test_size_intervals_match_the_binomial():
    shares = np.concatenate([np.tile([0.3, 0.7], (400, 1)), np.tile([1.0, 0.0], (50, 1))])
    table = with_shares(shares).size_intervals(0.8)
    assert list(table["size"]) == [400, 50]
    wanted = np.array(
        [stats.binom(400, 0.7).interval(0.8), stats.binom(400, 0.3, 50).interval(0.8)]
    )
    np.testing.assert_allclose(table[["low", "high"]], wanted, atol=2)
    with pytest.raises(ValueError, match="prob is 90"):
        with_shares(shares).size_intervals(90)


def test_same_community_takes_the_users_ids():
    posterior = with_shares(SHARES, IDS)
    assert posterior.same_community(1, "1") == pytest.approx(0.57)
    assert posterior.same_community((0, 1), "z") == pytest.approx(0.14)
    assert posterior.same_community("1", "1") == 1
    with pytest.raises(ValueError, match="'y' is not a node"):
        posterior.same_community("y", 1)


def test_a_sampler_knows_that_two_undecided_points_move_together():
    X = np.zeros((2, 1))
    samples = {  # the points are on the first component in one draw, and on the second in the other
        "sticks": np.full((1, 2, 2), 0.5),
        "means": np.array([[[[0.0], [50.0]], [[50.0], [0.0]]]]),
        "precisions": np.ones((1, 2, 2, 1)),
    }
    sizes = {"sizes": np.array([[[2, 0], [0, 2]]])}
    found = Inference(sparse.csr_array(np.full((2, 2), 0.5)), True, {}, samples, sizes)
    model = cp.Model(components=cp.DiagonalGaussian()).scaled_to(X)
    posterior = cp.Posterior(model, X, "Gibbs", found)
    assert posterior.same_community(0, 1) == pytest.approx(1)
    assert posterior.k_distribution().to_dict() == {1: 1}


def test_distances_match_the_wasserstein_formula():
    rng, posterior = np.random.default_rng(0), with_shares(np.eye(3))
    means, covariances = rng.normal(size=(3, 4)), stats.wishart(6, np.eye(4)).rvs(3, rng)
    samples = {"means": means[None, None], "covariances": covariances[None, None]}
    table = replace(posterior, inference=replace(posterior.inference, samples=samples)).distances()
    for a, b in itertools.product(range(3), repeat=2):
        root = linalg.sqrtm(covariances[a] @ covariances[b]).real
        square = ((means[a] - means[b]) ** 2).sum() + np.trace(
            covariances[a] + covariances[b] - 2 * root
        )
        assert table.loc[a, b] ** 2 == pytest.approx(square, abs=1e-8)


def test_score_samples_is_a_long_average_over_q_in_32_dimensions():
    """Few points for the dimensions leave the precision in doubt, so a short average falls low."""
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(120, 32)), rng.normal(size=(12, 32))
    model = cp.Model(weights=cp.Dirichlet(1))
    posterior = cp.Posterior.from_memberships(X, np.zeros(120, int), model)
    means, precisions = posterior.q["means"], posterior.q["precision_trils"]
    dof, mean_precision = float(precisions.dof[0]), np.asarray(precisions.mean[0], float)
    trils = np.linalg.cholesky(stats.wishart(dof, mean_precision / dof).rvs(10_000, rng))
    centres = rng.multivariate_normal(means.mean[0], means.covariance[0], len(trils))
    squares = (((new - centres[:, None]) @ trils) ** 2).sum(2)
    log_dets = np.log(np.diagonal(trils, axis1=1, axis2=2)).sum(1, keepdims=True)
    logs = log_dets - squares / 2 - 16 * np.log(2 * np.pi)
    gaps = posterior.score_samples(new) - special.logsumexp(logs, 0, 1 / len(logs))
    assert abs(gaps.mean()) < 0.15
    assert np.abs(gaps).max() < 0.5
