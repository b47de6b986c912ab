"""The number of communities and the confidence in them, on graphs whose truth is known."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import confusion_matrix, roc_auc_score

import comeplus_ppl as cp

TRIANGLES = pytest.param(
    2, 3, marks=pytest.mark.xfail(strict=True, reason="seven Poisson edges are too little evidence")
)


@pytest.mark.parametrize(
    "graph",
    [
        nx.gnm_random_graph(100, 400, seed=0),
        nx.gnm_random_graph(1000, 6000, seed=1),
        nx.barabasi_albert_graph(1000, 3, seed=2),
        nx.barabasi_albert_graph(200, 20, seed=3),
        nx.complete_graph(12),
    ],
    ids=["small random", "random", "preferential", "dense preferential", "complete"],
)
def test_a_graph_without_communities_has_one(graph):
    assert cp.fit(graph).n_communities == 1


def test_random_weights_are_not_communities():
    graph = nx.gnm_random_graph(500, 4000, seed=0)
    weights = np.random.default_rng(0).lognormal(sigma=1.5, size=4000)
    assert cp.fit([(*e, w) for e, w in zip(graph.edges, weights, strict=True)]).n_communities == 1


def test_weights_alone_can_make_communities():
    truth = np.arange(90) // 30
    assert ami(truth, cp.fit(np.where(truth[:, None] == truth, 10.0, 1.0)).labels) == 1


@pytest.mark.parametrize(("count", "size"), [TRIANGLES, (30, 5), (60, 10), (100, 5)])
def test_a_ring_of_cliques_gives_its_cliques(count, size):
    ring = nx.ring_of_cliques(count, size) if count > 2 else nx.barbell_graph(size, 0)
    fit = cp.fit(ring)
    assert ami(np.array(fit.nodes) // size, fit.labels) == 1


@pytest.mark.parametrize(("groups", "size"), [(2, 400), (4, 32), (50, 30)])
def test_a_clear_planted_partition_is_recovered(planted, groups, size):
    graph, truth = planted(groups, size, 13, 3)
    fit = cp.fit(graph)
    assert fit.n_communities == groups
    assert ami(truth, fit.labels) > 0.95


def test_a_satellite_does_not_hide_the_other_communities(planted):
    graph = nx.disjoint_union(planted(10, 60, 10, 8)[0], nx.gnm_random_graph(50, 400, seed=0))
    graph.add_edges_from([(0, 600), (100, 601)])
    assert cp.fit(graph).n_communities == 11


def check_confidence(truth, fit):
    _, match = linear_sum_assignment(confusion_matrix(fit.labels, truth), maximize=True)
    right = match[fit.labels] == truth
    gaps = np.bincount((fit.confidence * 9.99).astype(int), right - fit.confidence)
    assert 0.6 < right.mean() < 0.98
    assert np.abs(gaps).sum() / len(truth) < 0.05
    assert roc_auc_score(right, fit.confidence) > 0.85


def test_confidence_means_what_it_says(hard):
    _, truth, fit = hard
    assert fit.n_communities == 6
    check_confidence(truth, fit)


def test_confidence_holds_when_every_node_keeps_the_same_share_inside():
    rng, truth = np.random.default_rng(0), np.arange(2000) // 200
    ends = np.arange(2000).repeat(2 * rng.choice([1, 1, 1, 2, 2, 4, 7], 2000))
    inside = [rng.permutation(ends[truth[ends] == group]) for group in range(10)]
    graph = nx.empty_graph(2000)
    graph.add_edges_from(np.concatenate([*inside, rng.permutation(ends)]).reshape(-1, 2).tolist())
    check_confidence(truth, cp.fit(graph))


def test_o3_sharpens_the_embedding_but_not_the_beliefs(hard):
    graph, truth, fit = hard
    plain = cp.fit(graph, settings=cp.Settings(beta=0))
    np.testing.assert_array_equal(plain.memberships, fit.memberships)

    def explained(vectors):
        means = np.array([vectors[truth == k].mean(0) for k in range(6)])
        return means.var(0).sum() / vectors.var(0).sum()

    assert explained(fit.embeddings) > 1.1 * explained(plain.embeddings)


@pytest.mark.parametrize("count", [3, 4])
def test_a_bipartite_graph_is_not_split_into_its_two_sides(count):
    assert cp.fit(nx.davis_southern_women_graph(), n_communities=count).modularity > 0.25


def test_a_count_that_the_edges_do_not_support_still_cuts_few_edges():
    assert cp.fit(nx.barabasi_albert_graph(300, 2, 1), n_communities=2).modularity > 0.1
