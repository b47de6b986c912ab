"""Belief propagation and Ward's merges against enumeration and SciPy."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array, vstack
from scipy.special import logsumexp, softmax
from sklearn.metrics import adjusted_rand_score

from comeplus_ppl.communities import propagation
from comeplus_ppl.communities.clustering import agglomerate, groups_after
from comeplus_ppl.communities.edges import Edges
from comeplus_ppl.communities.planted import Rates
from comeplus_ppl.communities.propagation import Effort, propagate
from comeplus_ppl.graphs.scores import Quotient


def test_messages_give_the_exact_marginals_on_a_tree():
    rng = np.random.default_rng(0)
    adjacency = nx.to_scipy_sparse_array(nx.random_labeled_tree(8, seed=0), dtype=float)
    adjacency = adjacency.multiply((noise := rng.uniform(1, 5, (8, 8))) + noise.T).tocsr()
    edges = Edges.of(adjacency)
    rates = Rates(np.array([4.0, 3, 2]), np.array([6.0, 5, 3]), np.array([4.0, 2, 2]))
    support = rng.uniform(0.1, 2, (8, 3)).astype(np.float32)

    messages = csr_array(np.full((adjacency.nnz, 3), 1 / 3, np.float32))
    for _ in range(8):
        replies = [
            propagation._reply(messages, rates, csr_array(support), 0, b) for b in edges.bands
        ]
        messages = vstack([reply.messages for reply in replies])

    states = np.array(list(product(range(3), repeat=8)))
    fields = support + np.log(rates.sizes) - edges.adjacency.sum(1)[:, None] * rates.costs
    logs = fields[np.arange(8), states].sum(1)
    for i, j in zip(*np.triu(adjacency.toarray()).nonzero(), strict=True):
        same = states[:, i] == states[:, j]
        logs += same * edges.adjacency[i, j] * rates.log_ratios[states[:, i]]
    exact = np.einsum("s,sik->ik", softmax(logs), np.eye(3)[states])
    found = vstack([reply.probabilities for reply in replies])
    np.testing.assert_allclose(found.toarray(), exact, atol=1e-4)

    at_edges = sum(propagation._log_edge_normaliser(messages, rates, b) for b in edges.bands)
    at_nodes = sum(reply.log_normaliser for reply in replies)
    expected = logsumexp(logs) - 8 * np.log(8)
    assert at_nodes - at_edges / 2 == pytest.approx(expected, abs=1e-3)


def test_the_evidence_of_a_certain_partition_is_its_likelihood(planted):
    graph, truth = planted(4, 300, 30, 3)
    edges = Edges.of(nx.to_scipy_sparse_array(graph, dtype=float))
    likelihood = Rates.of(Quotient.of(edges.adjacency, truth)).log_likelihood()
    assert propagate(edges, truth, Effort(10)).log_evidence == pytest.approx(likelihood, 1e-3)


def test_the_order_of_the_nodes_changes_no_settled_belief(planted, monkeypatch):
    monkeypatch.setattr(propagation, "SETTLED", 0)
    graph, truth = planted(4, 1500, 9, 9)
    adjacency = nx.to_scipy_sparse_array(graph, dtype=float)
    order = np.random.default_rng(0).permutation(len(truth))
    edges, shuffled = Edges.of(adjacency), Edges.of(adjacency[order][:, order].sorted_indices())
    assert len(edges.bands) > 1

    first = propagate(edges, truth, Effort(40, 0)).probabilities.toarray()
    second = propagate(shuffled, truth[order], Effort(40, 0)).probabilities.toarray()
    assert np.abs(first[order] - second).mean() < 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_merges_are_wards(seed):
    points = np.random.default_rng(seed).normal(size=(60, 3)).astype(np.float32)
    merges, _ = agglomerate(points, np.arange(60))
    for count in (2, 7, 30):
        expected = fcluster(linkage(points, "ward"), count, "maxclust")
        assert adjusted_rand_score(expected, groups_after(merges[: 60 - count], 60)) == 1
