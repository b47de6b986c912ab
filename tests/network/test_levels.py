"""The default level, the hierarchy, and the doubt about both, on graphs of known shape."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import kneighbors_graph

import comeplus_ppl as cp
from comeplus_ppl.graphs.scores import Quotient


def drawn(probabilities, weights=1.0, seed=0):
    upper = np.triu((np.random.default_rng(seed).random(probabilities.shape) < probabilities), 1)
    return sparse.csr_array(upper * weights + (upper * weights).T)


def groups(count, size):
    labels = np.arange(count * size) // size
    return labels, labels[:, None] == labels


@pytest.fixture(scope="module")
def nested():
    """Three groups of three groups, their labels at both levels, and the fit."""
    fine, same = groups(9, 35)
    coarse = fine // 3
    graph = drawn(np.select([same, coarse[:, None] == coarse], [0.45, 0.06], 0.004))
    return fine, coarse, cp.fit(graph)


@pytest.fixture(scope="module")
def web():
    """A graph with no true boundaries, fitted from two seeds."""
    graph = nx.random_geometric_graph(500, 0.075, seed=0)
    graph = graph.subgraph(max(nx.connected_components(graph), key=len))
    return graph, [cp.fit(graph, seed=seed) for seed in (0, 1)]


def test_of_two_real_levels_one_is_the_default_and_the_other_is_offered(nested):
    fine, coarse, fit = nested
    assert fit.levels[0] == fit.n_communities
    assert {3, 9} <= set(fit.levels)
    assert max(ami(fine, fit.labels), ami(coarse, fit.labels)) > 0.98
    assert ami(fine, fit.at(9).labels) > 0.98
    assert ami(coarse, fit.at(3).labels) > 0.98


def test_the_table_and_the_linkage_hold_the_same_nested_partitions(nested):
    fine, coarse, fit = nested
    table, linkage = fit.hierarchy(), fit.linkage()
    assert list(table.index) == fit.nodes
    assert hierarchy.is_valid_linkage(linkage)
    for count, labels in table.items():
        cut = hierarchy.fcluster(linkage, count, "maxclust")[fit.ladder.finest]
        assert labels.nunique() == count
        assert ami(cut, labels) == pytest.approx(1)
    assert min(ami(coarse, table[3]), ami(fine, table[9])) > 0.98


def test_the_information_of_a_partition_is_that_between_the_ends_of_its_edges():
    graph, labels = drawn(np.full((60, 60), 0.2)), np.arange(60) % 4
    near, far = (labels[end] for end in graph.nonzero())
    expected = mutual_info_score(near, far), mutual_info_score(near, near)
    assert Quotient.of(graph, labels).information() == pytest.approx(expected)


def test_arbitrary_boundaries_show_as_doubt_and_sure_nodes_stay(web):
    _, (first, second) = web
    assert (first.confidence < 0.95).mean() > 0.1
    assert first.k_distribution().sum() == pytest.approx(1)
    assert first.k_distribution()[first.n_communities] > 0
    sure = first.confidence >= 0.95
    homes = [np.bincount(second.labels[first.labels == k]).argmax() for k in first.labels[sure]]
    assert np.mean(second.labels[sure] == homes) > 0.93


def test_every_community_hangs_together(web, hard):
    for graph, fit in ((web[0], web[1][0]), (hard[0], hard[2])):
        divided = [nodes for nodes in fit.communities if len(nodes) > 1]
        assert all(nx.is_connected(graph.subgraph(nodes)) for nodes in divided)


def test_a_clear_planted_graph_is_sure_of_its_number(planted):
    assert cp.fit(planted(5, 60, 12, 2)[0]).k_distribution().to_dict() == {5: 1.0}


def test_similarities_alone_make_communities():
    truth, same = groups(3, 40)
    weights = np.where(same, 0.7, 0.4) + np.random.default_rng(0).normal(0, 0.08, same.shape)
    assert ami(truth, cp.fit(drawn(np.ones(same.shape), weights)).labels) == 1


def test_only_the_order_of_wild_weights_matters():
    truth, same = groups(6, 50)
    weights = np.random.default_rng(1).lognormal(0, 3, same.shape)
    graph = drawn(np.where(same, 0.25, 0.01), weights)
    assert ami(truth, cp.fit(graph).labels) > 0.98


def test_hubs_keep_their_followers():
    rng, truth = np.random.default_rng(0), np.arange(900) // 150
    graph = nx.empty_graph(900)
    graph.add_edges_from((node, 150 * truth[node]) for node in range(900) if node % 150)
    graph.add_edges_from(
        (node, 150 * rng.integers(6)) for node in rng.choice(900, 40) if node % 150
    )
    assert ami(truth, cp.fit(graph).labels) > 0.9


def test_every_one_of_many_components_is_divided():
    fit = cp.fit(nx.disjoint_union_all([nx.barbell_graph(8, 0)] * 110))
    assert ami(np.arange(1760) // 8, fit.labels) == 1


def test_far_clusters_of_nearest_neighbours_stay_whole():
    truth = np.arange(600) // 200
    points = np.random.default_rng(0).normal(size=(600, 3)) + 15 * np.eye(3)[truth]
    chosen = kneighbors_graph(points, 12)
    fit = cp.fit(chosen.maximum(chosen.T))
    assert fit.ladder.n_finest > 6
    assert ami(truth, fit.labels) == 1


def test_the_summary_counts_small_components_apart():
    graph = nx.disjoint_union_all([nx.barbell_graph(8, 0), *[nx.path_graph(2)] * 3])
    assert repr(cp.fit(graph)).startswith("2 communities among 22 nodes, and 3 small components")


def test_skewed_attributes_that_say_nothing_make_no_communities():
    graph, rng = nx.gnm_random_graph(300, 1800, seed=0), np.random.default_rng(0)
    table = pd.DataFrame({"income": rng.lognormal(0, 1.5, 300), "wait": rng.exponential(size=300)})
    assert cp.fit(graph, attributes=table).n_communities == 1
