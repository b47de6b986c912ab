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
from comeplus_ppl.reporting import export
from comeplus_ppl.reporting.arviz_versions import loo, pareto_k

plt.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # R-hat of a constant K

LABELS = np.repeat([0, 1], [40, 24])
X = np.random.default_rng(0).normal(size=(64, 2)) + 7.0 * LABELS[:, None]
IDS = [1, "1", (2, "b"), *(f"é {row}" for row in range(61))]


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
        patch.setattr(export, "NODES", 100)
        patch.setattr(export, "POINTWISE", 10_000)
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
    assert loo(pair["variational"]).elpd == pytest.approx(loo(pair["sampled"]).elpd, abs=4)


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
    assert loo(thinned).elpd == pytest.approx(loo(alone).elpd, abs=3)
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
