import networkx as nx
import numpy as np
import pytest
from scipy import stats

import comeplus_ppl as cp
from comeplus_ppl.graphs.walks import random_walks, transitions


def walk(adjacency, starts, steps):
    uniforms = np.random.default_rng(0).random((steps, len(starts)), np.float32)
    return np.asarray(random_walks(transitions(adjacency), starts.astype(np.int32), uniforms))


@pytest.mark.parametrize("weight", ["weight", None])
def test_transition_frequencies_match_the_edge_weights(weight):
    matrix = nx.to_numpy_array(nx.les_miserables_graph(), weight=weight)
    walks = walk(cp.read_graph(matrix).adjacency, np.arange(7700) % 77, 100)
    counts = np.zeros_like(matrix)
    np.add.at(counts, (walks[:, :-1], walks[:, 1:]), 1)
    expected = matrix / matrix.sum(1, keepdims=True) * counts.sum(1, keepdims=True)

    assert counts[matrix == 0].sum() == 0
    test = stats.chisquare(counts[matrix > 0], expected[matrix > 0], ddof=76)
    assert test.pvalue > 0.001


@pytest.mark.parametrize("heavy", [1, 1e9])
def test_extreme_draws_stay_on_the_edges(heavy):
    graph = cp.read_graph([(0, 1, 1), (1, 2, heavy), (1, 3, 1), (4, 5, 1)])
    uniforms = np.tile(np.float32([0, np.nextafter(1, 0, dtype=np.float32)]), (3, 6))
    starts = np.arange(6, dtype=np.int32).repeat(2)
    walks = np.asarray(random_walks(transitions(graph.adjacency), starts, uniforms))

    assert (walks[:, 0] == starts).all()
    assert (graph.adjacency.toarray()[walks[:, :-1], walks[:, 1:]] > 0).all()
