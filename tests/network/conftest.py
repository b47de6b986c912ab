import networkx as nx
import numpy as np
import pytest

import comeplus_ppl as cp


@pytest.fixture(scope="session")
def planted():
    """Make equal groups with given mean degrees inside and outside, and their labels."""

    def make(groups, size, inside, outside, seed=0):
        rates = inside / (size - 1), outside / (size * (groups - 1))
        graph = nx.empty_graph(groups * size)
        graph.add_edges_from(nx.planted_partition_graph(groups, size, *rates, seed=seed).edges)
        return graph, np.arange(groups * size) // size

    return make


@pytest.fixture(scope="session")
def hard(planted):
    """A graph in which about a sixth of the nodes cannot be placed, its labels, and its fit."""
    graph, truth = planted(6, 300, 5.5, 5.5)
    return graph, truth, cp.fit(graph)


@pytest.fixture(scope="session")
def club():
    return cp.fit(nx.karate_club_graph())
