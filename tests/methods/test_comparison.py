"""All four methods with their defaults on one problem."""

import numpy as np
import pytest

import comeplus_ppl as cp
from comeplus_ppl.inference.diagnostics import bulk_ess
from comeplus_ppl.reporting import comparison


@pytest.fixture(scope="module")
def compared(clusters):
    return cp.compare(clusters[0])


def test_all_four_converge_to_the_true_partition(compared, clusters):
    assert list(compared.table.index) == ["CAVI", "SVI", "Gibbs", "NUTS"]
    for posterior in compared.posteriors.values():
        assert isinstance(posterior, cp.Posterior)
        assert posterior.converged
        np.testing.assert_array_equal(posterior.labels, clusters[1])
        np.testing.assert_array_equal(posterior.predict(clusters[0]), clusters[1])
    np.testing.assert_allclose(compared.agreement, 1)


def test_loo_agrees_within_four_nats(compared):
    assert np.ptp(compared.table["loo"]) < 4


def test_svi_from_its_own_start_reaches_cavis_elbo(compared):
    assert abs(compared.table.loc["SVI", "elbo"] - compared.table.loc["CAVI", "elbo"]) < 0.5


def test_each_diagnostic_appears_only_where_it_means_something(compared):
    variational, samplers = compared.table.loc[["CAVI", "SVI"]], compared.table.iloc[2:]
    assert variational[["r_hat", "ess"]].isna().all(axis=None)
    assert variational[["elbo", "k_hat"]].notna().all(axis=None)
    assert samplers[["r_hat", "ess"]].notna().all(axis=None)
    assert samplers[["elbo", "k_hat"]].isna().all(axis=None)
    assert "nan" not in (repr(compared) + compared._repr_html_()).lower()


def test_the_plot_has_each_elbo_trace(compared):
    lines = compared.plot().axes[0].lines
    assert len(lines) == 2
    np.testing.assert_array_equal(lines[1].get_ydata(), compared.posteriors["SVI"].elbo)


def test_gibbs_and_nuts_agree_within_monte_carlo_error(compared):
    def estimate(posterior):
        draws, stats = posterior.draws(), posterior.inference.sample_stats
        columns = [draws[name][:, :, posterior.components] for name in ("means", "covariances")]
        columns += [(stats["sizes"] > 0).sum(2), stats["total_log_likelihood"]]
        table = np.concatenate([c.reshape(*c.shape[:2], -1) for c in columns], 2)
        return table.mean((0, 1)), table.var((0, 1)) / bulk_ess(table)

    (first, a), (second, b) = (estimate(compared.posteriors[name]) for name in ("Gibbs", "NUTS"))
    assert np.abs((first - second) / np.sqrt(a + b)).max() < 4


def test_short_chains_are_not_converged(clusters):
    assert not cp.fit_mixture(clusters[0], cp.Gibbs(draws=10, warmup=0)).converged


def test_a_posterior_gives_the_model_and_the_ids(clusters, monkeypatch):
    monkeypatch.setattr(comparison, "_figures", lambda found, _: {"converged": found.converged})
    X, labels = clusters
    ids = [f"n{row}" for row in range(len(X))]
    given = cp.Posterior.from_memberships(X, labels, cp.Model(cp.StickBreaking(0.5)), 20, ids)
    methods = [cp.CAVI(moves=False), cp.CAVI(max_iter=1, moves=False)]
    found = cp.compare(given, methods, init=labels)
    assert list(found.table.index) == ["CAVI 1", "CAVI 2"]
    assert list(found.table["converged"]) == [True, False]
    assert found.posteriors["CAVI 1"].model.weights.concentration == 0.5
    assert found.posteriors["CAVI 1"].nodes == ids


def test_default_methods_leave_out_what_is_too_large(clusters, monkeypatch):
    for sampler in (cp.Gibbs, cp.NUTS):
        monkeypatch.setattr(sampler, "seconds", lambda *_: 100.0)
    found = cp.compare(clusters[0])
    assert list(found.table.index) == ["CAVI", "SVI"]
    assert "Left out: NUTS would take" in repr(found)
    assert "r_hat" not in repr(found)


def test_a_chosen_method_refuses_before_any_other_runs(monkeypatch):
    monkeypatch.setattr(cp.CAVI, "run", lambda *_: pytest.fail("CAVI ran"))
    X = np.random.default_rng(0).normal(size=(13_184, 32))
    with pytest.raises(ValueError, match=r"NUTS would take.*cp\.Gibbs"):
        cp.compare(X, [cp.CAVI(), cp.NUTS()], truncation=5)
    with pytest.raises(ValueError, match=r"NUTS would take.*cp\.Gibbs"):
        cp.fit_mixture(X, cp.NUTS(), truncation=5)


def test_the_limits_admit_graphs_of_the_promised_sizes():
    assert cp.NUTS().lengths((34, 32), 4)[1] >= 100
    assert cp.Gibbs().lengths((20_000, 32), 200)[1] >= 100
    with pytest.raises(ValueError, match=r"Gibbs would take.*cp\.CAVI"):
        cp.Gibbs().lengths((10**7, 32), 20)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cp.SVI(batch_size=0), "batch_size"),
        (lambda: cp.SVI(step_size=-1), "step_size"),
        (lambda: cp.Gibbs(chains=0), "chains"),
        (lambda: cp.Gibbs(draws=2), "draws"),
        (lambda: cp.NUTS(warmup=-1), "warmup"),
        (lambda: cp.NUTS(target_accept=1), "target_accept"),
        (lambda: cp.compare(np.eye(3), ["cavi"]), "method is 'cavi'; give one such as"),
        (lambda: cp.compare(np.eye(3), []), "give a list such as"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
