"""A graph's posterior under whichever ArviZ is installed."""

import arviz as az
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
import xarray as xr

import comeplus_ppl as cp

plt.switch_backend("agg")
pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # R-hat of a constant K
    pytest.mark.filterwarnings("ignore:Estimated shape"),
]

SETTINGS = cp.Settings(dimensions=8)
PLANTED = nx.Graph(nx.planted_partition_graph(4, 50, 0.2, 0.02, seed=0).edges)
PLANTED.add_edge("p", "q")


@pytest.fixture(scope="module")
def fit():
    return cp.fit(PLANTED, settings=SETTINGS)


@pytest.fixture(scope="module")
def fits(fit):
    sampled = fit.at(fit.n_communities, cp.Gibbs(chains=2, draws=200))
    return {"variational": fit, "sampled": sampled}


@pytest.fixture(scope="module")
def exports(fits):
    return {kind: each.to_arviz(draws=400) for kind, each in fits.items()}


def ranking(fits):
    """The names from best to worst, and how far behind the best each is, with its error."""
    table = az.compare({name: each.to_arviz(draws=200) for name, each in fits.items()})
    return list(table.index), table["elpd_diff"].abs(), table["dse"]


@pytest.mark.parametrize("kind", ["variational", "sampled"])
def test_arviz_works_at_its_defaults(exports, kind):
    data = exports[kind]
    wanted = {"n_communities", "modularity", "between_rate", "sizes[3]", "inside_rates[3]"}
    assert wanted <= set(az.summary(data).index)
    az.plot_trace(data, var_names=["modularity", "inside_rates"])
    plt.close("all")


def test_a_samplers_chains_mix(exports):
    names = ["modularity", "sizes", "inside_rates", "between_rate"]
    r_hat, ess = (f(exports["sampled"], var_names=names) for f in (az.rhat, az.ess))
    assert all(r_hat[name].max() < 1.05 and ess[name].min() > 100 for name in names)


@pytest.mark.parametrize("kind", ["variational", "sampled"])
def test_the_parameters_are_the_fits(fits, exports, kind):
    fit = fits[kind]
    means = xr.Dataset(exports[kind]["posterior"].data_vars).mean(["chain", "draw"])
    assert means["n_communities"] == pytest.approx(5, abs=0.5)  # the pair is one
    assert means["modularity"] == pytest.approx(fit.modularity, abs=0.01)
    edges = fit.posterior.adjacency.toarray()
    exposures = np.outer(edges.sum(0), edges.sum(0)) / edges.sum() * (1 - np.eye(200))
    members = np.eye(4)[fit.posterior.labels]
    rates = np.diag(members.T @ edges @ members) / np.diag(members.T @ exposures @ members)
    np.testing.assert_allclose(means["inside_rates"], rates, rtol=0.04)


def test_the_graph_is_the_observed_data_and_survives_netcdf(fits, exports, tmp_path):
    exports["sampled"].to_netcdf(str(tmp_path / "fit.nc"))
    data, graph = xr.load_datatree(tmp_path / "fit.nc"), PLANTED.subgraph(range(200))
    observed, nodes = data["observed_data"], data["observed_data"]["node"].to_numpy()
    assert observed["degrees"].to_numpy().tolist() == [graph.degree[node] for node in nodes]
    assert observed["triangles"] == sum(nx.triangles(graph).values()) / 3
    between = nx.cut_size(graph, *fits["sampled"].communities[:2])
    assert observed["community_edges"][0, 1] == between
    pairs = nodes[data["constant_data"]["ends"]].tolist()
    assert observed["edges"].to_numpy().tolist() == [graph.has_edge(*pair) for pair in pairs]
    assert observed["edges"].sum() == graph.number_of_edges()
    assert data["log_likelihood"]["edges"].shape == (2, 200, len(pairs))


@pytest.mark.parametrize("name", ["degrees", "triangles", "community_edges"])
def test_a_planted_graph_passes_the_predictive_checks(exports, name):
    data = exports["variational"]
    low, high = data["posterior_predictive"][name].quantile([0.005, 0.995], ["chain", "draw"])
    observed = data["observed_data"][name]
    assert ((low <= observed) & (observed <= high)).mean() > 0.85


def test_a_geometric_graph_fails_the_check_of_triangles():
    graph = nx.random_geometric_graph(200, 0.15, seed=0)
    data = cp.fit(graph, settings=SETTINGS, n_communities=4).to_arviz(draws=200)
    assert data["observed_data"]["triangles"] > data["posterior_predictive"]["triangles"].max()


def test_a_finite_model_whose_spare_communities_wander_is_exported():
    model = cp.Model(weights=cp.Dirichlet(5))
    fit = cp.fit(nx.Graph(nx.karate_club_graph().edges), model=model, settings=SETTINGS)
    assert fit.to_arviz(draws=200)["posterior"]["n_communities"].max() == 5


def test_five_communities_are_not_preferred_on_a_random_graph():
    one = cp.fit(nx.gnm_random_graph(200, 1200, seed=0), settings=SETTINGS)
    assert one.n_communities == 1
    assert ranking({"one": one, "five": one.at(5)})[0] == ["one", "five"]


def test_the_true_count_is_preferred_on_a_planted_graph(fit):
    order, behind, errors = ranking({"true": fit, "fewer": fit.at(4), "more": fit.at(9)})
    assert order[0] == "true"
    assert behind["fewer"] > 2 * errors["fewer"]


def test_seeds_do_not_differ(fit):
    _, behind, _ = ranking({"0": fit, "1": cp.fit(PLANTED, settings=SETTINGS, seed=1)})
    assert behind.max() < 1
