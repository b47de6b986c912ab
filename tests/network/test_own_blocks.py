"""Edge blocks and observations that users write."""

import runpy
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

import comeplus_ppl as cp


@pytest.fixture(scope="module")
def script():
    path = Path(__file__).parents[2] / "models" / "bernoulli_edges.py"
    return runpy.run_path(str(path), run_name="__main__")


def test_bernoulli_edges_pass_the_check(script):
    assert cp.check(script["model"])["passed"]


@pytest.mark.parametrize("kind", [cp.BeliefPropagation, cp.CAVI, cp.SVI, cp.Gibbs])
def test_every_method_recovers_the_chances_of_bernoulli_edges(script, kind):
    fit, truth = (
        cp.compare(script["fit"], [kind()], truncation=8).fits[kind.__name__],
        script["truth"],
    )
    assert ami(truth["assignments"], fit.labels) == 1
    q, components = fit.posterior.q, fit.posterior.components[fit.labels[::40]]
    found = q["inside_chances"].mean[components]
    np.testing.assert_allclose(found, truth["inside_chances"], atol=0.04)
    assert q["between_chance"].mean == pytest.approx(truth["between_chance"], abs=0.01)


def test_a_saved_fit_asks_for_its_edge_block_and_keeps_its_factors(script, tmp_path):
    fit, path = script["fit"], tmp_path / "fit.npz"
    fit.save(path)
    with pytest.raises(ValueError, match=r"your own block BernoulliEdges.*model="):
        cp.load(path)
    loaded = cp.load(path, script["model"])
    np.testing.assert_array_equal(*(f.posterior.q["inside_chances"] for f in (loaded, fit)))
    edges = [("new", 1), ("new", 2), ("new", 50)]
    np.testing.assert_array_equal(*(f.predict(edges).memberships for f in (loaded, fit)))


def test_check_names_the_site_of_a_wrong_update(script):
    class Miscounted(script["BernoulliEdges"]):
        def update(self, site, q, statistics):
            a, b = super().update(site, q, statistics)
            return cp.factors.Beta(a + (site == "between_chance"), b)

    with pytest.raises(AssertionError, match=r"^the update of 'between_chance' leaves"):
        cp.check(cp.Model(edges=Miscounted()))


class LogNormalRates(cp.Edges):
    shared = ("inside_rate", "between_rate")

    def sample(self, truncation):
        inside = numpyro.sample("inside_rate", dist.LogNormal(1.0, 1.0)) * jnp.ones(truncation)
        between = numpyro.sample("between_rate", dist.LogNormal(-1.0, 1.0))
        return lambda x: dist.Poisson(x * inside), lambda x: dist.Poisson(x * between)


class Heights(cp.Observation):
    name: str = "heights"

    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            centres = numpyro.sample("centres", dist.Cauchy(0.0, 5.0))
        return lambda z: dist.Normal(centres[z], 1.0)


def test_blocks_without_exact_updates_are_fitted_by_svi(planted, tmp_path):
    """The last two nodes have one edge to either group, so only their heights can place them."""
    graph, truth = planted(2, 30, 10, 1)
    graph.add_edges_from([(60, 0), (60, 30), (61, 0), (61, 30)])
    truth = np.r_[truth, 0, 1]
    heights = 6 * truth - 3 + np.random.default_rng(0).normal(size=62) / 2
    heights[::7] = np.nan
    model = cp.Model(edges=LogNormalRates(), observations=Heights(heights))
    with pytest.raises(ValueError, match="needs an exact update"):
        cp.fit(graph, model=model, method=cp.BeliefPropagation())

    fit = cp.fit(graph, model=model, settings=cp.Settings(dimensions=2, beta=0))
    assert fit.posterior.method == "SVI"
    assert ami(truth, fit.labels) == 1
    assert fit.confidence[60:].min() > 0.95
    edges = fit.graph.adjacency.toarray()
    exposures, apart = np.outer(edges.sum(0), edges.sum(0)) / edges.sum(), truth[:, None] != truth
    between = edges[apart].sum() / exposures[apart].sum()
    fit.save(tmp_path / "fit.npz")
    drawn = cp.load(tmp_path / "fit.npz", model).to_arviz(draws=100)["posterior"]["between_rate"]
    assert float(drawn.mean()) == pytest.approx(between, rel=0.2)
