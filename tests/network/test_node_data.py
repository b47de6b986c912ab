"""Observations on a graph: their order, their gaps, and blocks of the user's own."""

import jax.numpy as jnp
import networkx as nx
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest

import comeplus_ppl as cp


class Waits(cp.Observation):
    name: str = "waits"

    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            rates = numpyro.sample("rates", dist.Gamma(1.0, 1.0))
        return lambda z: dist.Exponential(rates[z])

    def factors(self, truncation):
        return {"rates": cp.factors.Gamma(jnp.ones(truncation), jnp.ones(truncation))}

    def features(self, rows):
        return jnp.stack([jnp.ones_like(rows), rows], 1)

    def coefficients(self, q, truncation):
        return jnp.stack([q["rates"].mean_log, -q["rates"].mean], 1)

    def update(self, site, q, statistics):
        return cp.factors.Gamma(1 + statistics[:, 0], 1 + statistics[:, 1])


def shuffled_cliques():
    edges = np.random.default_rng(0).permutation(nx.ring_of_cliques(3, 8).edges)
    return cp.read_graph(edges.tolist())


@pytest.mark.parametrize("keyed", [dict, pd.Series])
def test_values_keyed_by_node_follow_the_nodes_and_may_leave_some_out(keyed):
    waits = keyed({node: 10.0 ** (node // 8) for node in range(24) if node % 8})
    fit = cp.fit(shuffled_cliques(), model=cp.Model(observations=Waits(waits)))
    rates = fit.posterior.q["rates"].mean[fit.posterior.components]
    totals = [7 * 10.0 ** (min(nodes) // 8) for nodes in fit.communities]
    np.testing.assert_allclose(rates, (1 + 7) / (1 + np.array(totals)), rtol=1e-3)


def test_a_table_keeps_its_index_and_labels_keep_their_names(tmp_path):
    ages = pd.DataFrame({"age": np.arange(24.0)})
    blocks = *cp.attributes(ages), cp.KnownLabels({0: "sales", 9: "=legal"})
    fit = cp.fit(shuffled_cliques(), model=cp.Model(observations=blocks))
    assert fit.posterior.model.observations[0].values[:, 0].tolist() == fit.nodes
    fit.save(tmp_path / "fit.npz")
    names = cp.load(tmp_path / "fit.npz").table().known_label
    assert {min(nodes): name for nodes, name in zip(fit.communities, names, strict=True)} == {
        0: "sales",
        8: "=legal",
        16: "",
    }
    assert "known labels for 2 nodes" in repr(fit)


def test_values_keyed_by_other_ids_are_refused():
    with pytest.raises(ValueError, match="waits is keyed by"):
        cp.fit(shuffled_cliques(), model=cp.Model(observations=Waits({"ann": 1.0})))


def test_on_vectors_a_table_goes_by_position_and_a_mapping_by_id():
    table = pd.DataFrame({"age": [10.0, 20, 30, 40]})
    model = cp.Model(observations=(*cp.attributes(table), Waits({4: 2.0})))
    nodes = pd.Series([1, 2, 3, 4], index=range(10, 14))
    found = cp.fit_mixture(np.eye(4, 2), cp.CAVI(max_iter=1), model, nodes=nodes)
    ages, waits = (block.values.ravel() for block in found.model.observations)
    np.testing.assert_array_equal(ages, table.age)
    np.testing.assert_array_equal(waits, [np.nan, np.nan, np.nan, 2])
    assert found.nodes[0] == 1
