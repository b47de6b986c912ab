import networkx as nx
import numpy as np
import pytest

from comeplus_ppl.graphs.scores import Quotient


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_networkx(seed):
    graph = nx.les_miserables_graph()
    labels = np.random.default_rng(seed).permutation(
        np.arange(77) ** 2 % 5 // 2 + np.arange(77) % 2
    )
    groups = [{n for n, k in zip(graph, labels, strict=True) if k == c} for c in np.unique(labels)]
    quotient = Quotient.of(nx.to_scipy_sparse_array(graph), labels)

    assert quotient.modularity() == pytest.approx(nx.community.modularity(graph, groups))
    expected = [nx.conductance(graph, group, weight="weight") for group in groups]
    assert quotient.conductance() == pytest.approx(expected)


def test_leak_is_one_less_the_assortativity_within_parents():
    club = nx.karate_club_graph()
    sides = np.array([club.nodes[node]["club"] == "Officer" for node in club], int)
    twice = nx.to_scipy_sparse_array(nx.disjoint_union(club, club), weight=None)
    quotient = Quotient.of(twice, np.concatenate([sides, sides + 2]))

    expected = 1 - nx.attribute_assortativity_coefficient(club, "club")
    assert quotient.leak(np.array([0, 0, 1, 1])) == pytest.approx(expected)
    assert np.isnan(quotient.leak(np.arange(4)))
