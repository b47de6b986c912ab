import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score as ami

import comeplus_ppl as cp


def test_held_out_nodes_are_placed_about_as_well_as_by_a_full_fit(planted):
    graph, truth = planted(6, 300, 8, 4)
    new = set(range(0, len(graph), 10))
    fit = cp.fit(nx.restricted_view(graph, new, []))
    before = fit.embeddings.copy(), fit.memberships
    placed = fit.predict(list(graph.edges(new)))

    assert set(placed.nodes) == new
    refitted = cp.fit(graph).labels[placed.nodes]
    assert ami(truth[placed.nodes], placed.labels) > ami(truth[placed.nodes], refitted) - 0.03
    np.testing.assert_allclose(placed.memberships.sum(1), 1, atol=1e-6)
    assert (fit.posterior.predict(placed.embeddings @ fit.axes) == placed.labels).mean() > 0.9
    np.testing.assert_array_equal(fit.embeddings, before[0])
    np.testing.assert_array_equal(fit.memberships, before[1])


@pytest.fixture(scope="module")
def scattered():
    """Two linked cliques, two pairs, and an isolated node."""
    graph = nx.barbell_graph(150, 0)
    graph.add_edges_from([("p", "q"), ("r", "s")])
    graph.add_node("alone")
    return cp.fit(graph)


def test_every_new_node_gets_the_community_that_it_is_tied_to(scattered):
    label = dict(zip(scattered.nodes, scattered.labels, strict=True))
    chain = [(299, "c1"), ("c1", "c2"), ("c2", "c3"), ("c3", "c4"), ("c4", "c5")]
    others = [(0, "bridge"), ("bridge", "p"), ("q", "beyond"), ("r", "guest"), ("x", "y")]
    placed = scattered.predict(chain + others)
    found = dict(zip(placed.nodes, placed.labels, strict=True))

    assert {found[f"c{i}"] for i in range(1, 6)} == {label[299]}
    assert found["bridge"] == found["beyond"] == label[0]
    assert found["guest"] == label["r"]
    assert found["x"] == found["y"] == scattered.n_communities
    assert [placed.nodes[i] for i in np.flatnonzero(~placed.embeddings.any(1))] == ["x", "y"]


def test_new_nodes_with_no_tie_at_all_are_new_communities(scattered):
    placed = scattered.predict([("x", "y"), ("u", "v")])
    assert (placed.labels - scattered.n_communities).tolist() == [0, 0, 1, 1]


def test_edges_among_old_nodes_are_refused(club):
    with pytest.raises(ValueError, match="no new node"):
        club.predict([(0, 33)])
