"""The export, under whichever ArviZ is installed."""

import subprocess
import sys

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import comeplus_ppl as cp
from comeplus_ppl.inference.diagnostics import bulk_ess, r_hat
from comeplus_ppl.reporting import mixture_export
from comeplus_ppl.reporting.arviz_versions import LEGACY, loo, pareto_k

plt.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # R-hat of a constant K

LABELS = np.repeat([0, 1], [40, 24])
X = np.random.default_rng(0).normal(size=(64, 2)) + 7.0 * LABELS[:, None]
IDS = [1, "1", (2, "b"), *(f"é {row}" for row in range(61))]


def elpd(data):
    found = az.loo(data)
    return found.elpd_loo if LEGACY else found.elpd


@pytest.fixture(scope="module")
def variational():
    return cp.Posterior.from_memberships(X, LABELS, cp.Model(), 4, IDS)


@pytest.fixture(scope="module")
def sampled():
    return cp.fit_mixture(X, cp.Gibbs(chains=2), truncation=4, init=LABELS, nodes=IDS)


@pytest.fixture(scope="module")
def graph_like():
    """32 dimensions, 45 communities, a padded truncation and more nodes than are exported."""
    rng, labels = np.random.default_rng(0), np.arange(900) % 45
    vectors = rng.normal(size=(45, 32))[labels] + rng.normal(size=(900, 32)) / 10
    return cp.Posterior.from_memberships(vectors, labels, cp.Model(), 64)


@pytest.fixture(scope="module")
def exports(variational, sampled, graph_like):
    found = {"variational": variational.to_arviz(), "sampled": sampled.to_arviz()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixture_export, "NODES", 100)
        patch.setattr(mixture_export, "POINTWISE", 10_000)
        return found | {"graph": graph_like.to_arviz()}


@pytest.mark.filterwarnings("ignore:Estimated shape")
@pytest.mark.parametrize("kind", ["variational", "sampled", "graph"])
def test_arviz_works_at_its_defaults(exports, kind):
    data = exports[kind]
    assert "weights[0]" in az.summary(data).index
    assert "weights" in az.rhat(data)
    assert az.loo(data) is not None
    az.plot_trace(data)
    az.plot_forest(data)
    plt.close("all")


def test_compare_and_loo_agree_across_methods(exports):
    pair = {kind: exports[kind] for kind in ("variational", "sampled")}
    assert set(az.compare(pair).index) == set(pair)
    assert elpd(pair["variational"]) == pytest.approx(elpd(pair["sampled"]), abs=4)


@pytest.mark.parametrize("kind", ["variational", "sampled"])
def test_groups_have_named_dimensions_and_survive_netcdf(exports, kind, tmp_path):
    data = exports[kind]
    data.to_netcdf(str(tmp_path / "fit.nc"))
    loaded = xr.load_datatree(tmp_path / "fit.nc")
    assert loaded["posterior"]["means"].dims == ("chain", "draw", "community", "dimension")
    assert set(loaded["prior"].data_vars) == set(loaded["posterior"].data_vars)
    assert loaded["posterior"].attrs["converged"] == 1
    for group in ("log_likelihood", "posterior_predictive", "observed_data"):
        assert list(loaded[group]["node"][:3]) == ["1", "'1'", "(2, 'b')"]
        np.testing.assert_array_equal(loaded[group]["x"], data[group]["x"])
    np.testing.assert_array_equal(loaded["observed_data"]["x"], X)
    replicated = loaded["posterior_predictive"]["x"].to_numpy().reshape(-1, 2)
    np.testing.assert_allclose(np.cov(replicated.T), np.cov(X.T), rtol=0.1)
    assert loaded["prior"]["means"].std() > 2


@pytest.mark.parametrize("ids", [list(range(100, 164)), [f"n{i}" for i in range(64)]])
def test_plain_ids_are_coordinates_as_they_are(ids):
    posterior = cp.Posterior.from_memberships(X, LABELS, cp.Model(), 4, ids)
    assert list(posterior.to_arviz()["log_likelihood"]["node"].values) == ids


def test_the_log_likelihood_is_marginal_and_normalised(sampled, exports):
    draw = {name: array[1, 7] for name, array in sampled.draws().items()}
    components = zip(draw["means"], draw["covariances"], strict=True)
    densities = [stats.multivariate_normal(*moments).logpdf(X) for moments in components]
    assert draw["weights"].sum() == pytest.approx(1)
    wanted = special.logsumexp(densities, 0, draw["weights"][:, None])
    np.testing.assert_allclose(exports["sampled"]["log_likelihood"]["x"][1, 7], wanted)


def test_communities_are_numbered_as_the_labels_are(sampled, exports):
    group = exports["sampled"]["posterior"]
    np.testing.assert_allclose(group["means"].mean(["chain", "draw"]), sampled.means)
    assert group["n_communities"].min() == 2
    assert "total_log_likelihood" in exports["sampled"]["sample_stats"]


def test_r_hat_shows_mixing_although_the_chains_switch_labels(exports):
    """The sampler swaps the order of its sticks many times in a run."""
    assert float(az.rhat(exports["sampled"])["means"].max()) < 1.05


def test_variational_draws_are_one_chain_and_so_have_no_r_hat(exports):
    assert exports["variational"]["posterior"].sizes["chain"] == 1
    assert np.isnan(az.rhat(exports["variational"])["weights"]).all()


def test_thinned_draws_and_one_chain(sampled):
    thinned = sampled.to_arviz(["means"], draws=200)
    assert list(thinned["posterior"].data_vars) == ["means"]
    assert thinned["log_likelihood"]["x"].shape == (2, 100, 64)
    alone = cp.fit_mixture(X, cp.Gibbs(chains=1, draws=1000), truncation=4, init=LABELS).to_arviz()
    assert elpd(thinned) == pytest.approx(elpd(alone), abs=3)
    assert len(az.summary(thinned)) == 4
    assert "weights[0]" in az.summary(alone).index
    with pytest.raises(ValueError, match=r"choose from .*'covariances'"):
        sampled.to_arviz(["sigma"])


def test_a_large_fit_is_cut_to_the_limits_and_keeps_every_parameter(exports, graph_like):
    data = exports["graph"]
    assert data["log_likelihood"]["x"].shape == (1, 100, 100)
    assert data["posterior_predictive"]["x"].size <= 2 * 10_000
    assert data["parameters"]["covariances"].shape == (1, 100, 45, 32, 32)
    rows = data["observed_data"]["node"].to_numpy()
    np.testing.assert_array_equal(data["observed_data"]["x"], graph_like.vectors[rows])


@pytest.mark.parametrize("shape", [0.2, 0.5, 0.9])
def test_k_hat_finds_a_known_tail(shape):
    weights = stats.genpareto(shape).rvs(200_000, np.random.default_rng(0))
    assert pareto_k(np.log(weights) - 5000) == pytest.approx(shape, abs=0.1)


def test_our_loo_is_arvizs(exports):
    table = exports["variational"]["log_likelihood"]["x"].to_numpy()[0]
    assert loo(table).elpd == pytest.approx(elpd(exports["variational"]), abs=0.01)


@pytest.mark.parametrize(("draws", "threshold"), [(100, 0.5), (320, 0.6), (4000, 0.7)])
def test_the_pareto_threshold_follows_the_number_of_draws(draws, threshold):
    levels = (np.arange(draws)[:, None] + 0.5) / draws
    table = -np.log(stats.genpareto(np.linspace(0.2, 1, 17)).ppf(levels))
    shapes = np.array([pareto_k(-column) for column in table.T])
    assert np.any((shapes > 0.5) & (shapes < 0.7))
    assert loo(table).unreliable == pytest.approx(np.mean(shapes > threshold))


def test_loo_from_an_approximation_is_corrected_by_its_ratios():
    """A Normal mean under a flat prior, whose leave-one-out densities are known."""
    rng = np.random.default_rng(0)
    y, wrong = rng.normal(size=20), stats.norm(0.3, 0.6)
    exact = stats.norm((y.sum() - y) / 19, (20 / 19) ** 0.5).logpdf(y).sum()
    means = wrong.rvs((4000, 1), rng)
    table = stats.norm(means).logpdf(y)
    assert loo(table, table.sum(1) - wrong.logpdf(means[:, 0])).elpd == pytest.approx(
        exact, abs=0.1
    )
    assert loo(table).elpd < exact - 3


def test_wide_data_keeps_enough_draws_for_loo(variational, monkeypatch):
    """The limits are lowered, so that these points count as wide."""
    monkeypatch.setattr(mixture_export, "POINTWISE", 640)
    monkeypatch.setattr("comeplus_ppl.inference.draws.STORED", 100)
    data = variational.to_arviz()
    assert data["log_likelihood"].sizes["draw"] >= 100
    assert np.isfinite(elpd(data))


def test_a_count_that_takes_two_values_equally_often_has_an_r_hat():
    counts = np.random.default_rng(0).permutation(np.arange(800) % 2).reshape(4, 200, 1)
    assert r_hat(counts) == pytest.approx(1, abs=0.02)


def test_our_r_hat_and_ess_are_arvizs():
    noise = np.random.default_rng(0).standard_t(3, (4, 1000, 2))
    draws = noise + np.roll(noise, 1, 1) + np.arange(4)[:, None, None] * [0, 0.5]
    wrapped = xr.Dataset({"v": (("chain", "draw", "quantity"), draws)})
    np.testing.assert_allclose(r_hat(draws), az.rhat(wrapped)["v"], rtol=1e-6)
    np.testing.assert_allclose(bulk_ess(draws)[0], az.ess(wrapped)["v"][0], rtol=0.03)


def test_arviz_may_be_imported_first():
    program = """
import arviz, comeplus_ppl as cp
assert "posterior" in cp.Posterior.from_memberships([[0.0], [1.0]], [0, 0], cp.Model()).to_arviz()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
