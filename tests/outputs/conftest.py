from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import comeplus_ppl as cp

AWKWARD_NAMES = [
    "=1+1",
    "'=1+1",
    "@alice",
    "-5",
    "007",
    "7",
    "NA",
    "#tag",
    'Smith, "Jo"',
    "a;b",
    "Zoë Ångström",
    "$\\broken{$",
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
]


@pytest.fixture(scope="session")
def network():
    """Three weighted groups of 12, two nodes that lie between them, and two isolated nodes."""
    graph = nx.Graph(nx.planted_partition_graph(3, 12, 0.7, 0.04, seed=1).edges)
    for a, b in graph.edges:
        graph[a][b]["weight"] = 1 + (a + b) % 3 / 2
    graph.add_edges_from([(36, 0), (36, 12), (37, 1), (37, 24)], weight=1.0)
    graph.add_nodes_from([38, 39])
    return graph


@pytest.fixture(scope="session")
def fit(network):
    return cp.fit(network, seed=3, progress=False)


@pytest.fixture(scope="session")
def rename(fit):
    """Gives the fit with other ids for its first nodes."""

    def renamed(ids):
        nodes = [*ids, *(f"n{row}" for row in range(len(ids), len(fit.nodes)))]
        return replace(fit, graph=replace(fit.graph, nodes=nodes))

    return renamed


@pytest.fixture(scope="session")
def awkward(rename):
    return rename(AWKWARD_NAMES)


@pytest.fixture(scope="session")
def posterior():
    """Two overlapping clusters and a distant one, in the plane."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[0, 0], [4.5, 0], [0, 14]], [200, 150, 100], axis=0)
    return cp.fit_mixture(centres + rng.normal(size=centres.shape), truncation=6, progress=False)


@pytest.fixture(scope="session")
def given():
    """Gives a posterior that has these vectors and labels, without any inference."""

    def posterior_with(vectors, labels):
        from comeplus_ppl.inference.method import Inference
        from comeplus_ppl.sparse_rows import indicator

        return cp.Posterior(cp.Model(), vectors, "CAVI", Inference(indicator(labels), True))

    return posterior_with
