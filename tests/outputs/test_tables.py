from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import comeplus_ppl as cp
from comeplus_ppl.reporting.charts import weights_chart
from comeplus_ppl.reporting.summary import as_html, as_text
from comeplus_ppl.reporting.tables import community_table


def test_the_table_agrees_with_networkx(fit, network):
    table = community_table(fit)
    assert table["size"].tolist() == list(map(len, fit.communities))
    for community, members in enumerate(fit.communities[:3]):
        row, inside = table.loc[community], network.subgraph(members).degree(weight="weight")
        assert row.conductance == pytest.approx(nx.conductance(network, members, weight="weight"))
        strongest = sorted(dict(inside).values(), reverse=True)[:5]
        assert [inside[node] for node in row.central_members] == strongest


def test_only_linked_communities_have_a_nearest(fit):
    points = fit.embeddings @ fit.axes
    centres = [points[fit.labels == community].mean(axis=0) for community in range(3)]
    nearest = community_table(fit)["nearest"]
    assert nearest[:3].tolist() == cdist(centres, centres).argsort()[:, 1].tolist()
    assert nearest[3:].isna().tolist() == [True, True]


def test_size_intervals_match_simulated_assignments(posterior):
    table, rng = community_table(posterior), np.random.default_rng(0)
    sizes = rng.multinomial(1, posterior.memberships, (2000, len(posterior.labels))).sum(axis=1)
    simulated = np.quantile(sizes, [0.05, 0.95], axis=0).T
    np.testing.assert_allclose(table[["size_low", "size_high"]], simulated, atol=1)
    assert table.size_high[0] - table.size_low[0] >= 4


def test_central_points_are_closest_to_their_mean(posterior):
    for community, central in community_table(posterior)["central_members"].items():
        rows = np.flatnonzero(posterior.labels == community)
        vectors = posterior.vectors[rows]
        assert central == rows[cdist(vectors, [vectors.mean(axis=0)])[:, 0].argsort()[:5]].tolist()


def test_the_summary_states_what_was_read_and_found(fit, network):
    text = " ".join(as_text(fit).split())
    modularity = nx.community.modularity(network, fit.communities)
    assert text.startswith("3 communities among 40 nodes, and 2 small components")
    assert f"{network.number_of_edges()} edges, weighted, undirected" in text
    assert f"Modularity {modularity:.3f}" in text
    assert "2 small connected components with 2 nodes" in text
    assert "BeliefPropagation converged" in text


def test_no_communities_is_told_apart_from_asking_for_none(fit):
    assert as_text(cp.fit(nx.complete_graph(30))).startswith("No communities among 30 nodes")
    assert as_text(fit.at(3)).startswith("1 community among 40 nodes, and 2 small components")


def test_a_fit_that_did_not_converge_says_so(posterior):
    stopped = replace(posterior, inference=replace(posterior.inference, converged=False))
    assert "did not converge" in as_text(stopped)
    assert 'class="caution"' in as_html(stopped)
    assert 'class="caution"' not in as_html(posterior)


def test_names_stay_text_in_notebooks_and_terminals(fit, rename):
    marked = rename([f"<b>\x1b[2J{row}" for row in range(len(fit.nodes))])
    assert "&lt;b&gt;" in marked._repr_html_()
    assert "<b>" not in marked._repr_html_()
    assert "\x1b" not in repr(marked)


def test_a_samplers_intervals_come_from_its_draws(given):
    posterior = given(np.arange(200.0)[:, None], np.repeat([1, 0], [120, 80]))
    sizes = np.column_stack([np.arange(30, 131), np.arange(170, 69, -1)])[None]
    draws = {"samples": {"weights": sizes / 200}, "sample_stats": {"sizes": sizes}}
    sampled = replace(posterior, method="Gibbs", inference=replace(posterior.inference, **draws))
    bounds = community_table(sampled)[["size_low", "size_high"]]
    np.testing.assert_allclose(bounds, [[75, 165], [35, 125]], atol=1)
    np.testing.assert_allclose(200 * weights_chart(sampled).series[0].bounds.T, bounds, atol=1.01)
    assert "1 chain of 101 draws" in as_text(sampled)
