"""Objects of igraph, Polars, Arrow and AnnData go in, and results go back."""

from types import SimpleNamespace

import anndata
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import comeplus_ppl as cp

NOVEL = nx.les_miserables_graph()
EDGES = nx.to_pandas_edgelist(NOVEL)


def cells():
    data = anndata.AnnData(np.zeros((77, 1)), obs=pd.DataFrame(index=list(NOVEL)))
    data.obsp["connectivities"] = nx.to_scipy_sparse_array(NOVEL, dtype=float)
    return data


@pytest.fixture(scope="module")
def fit():
    return cp.fit(cells(), settings=cp.Settings(dimensions=16), progress=False)


@pytest.mark.parametrize(
    "source",
    [
        igraph.Graph.from_networkx(NOVEL),
        igraph.Graph.TupleList(NOVEL.edges(data="weight"), weights=True),
        pl.from_pandas(EDGES),
        pl.from_pandas(EDGES).lazy(),
        pl.from_pandas(nx.to_pandas_adjacency(NOVEL)),
        pa.table(EDGES),
        cells(),
    ],
    ids=lambda source: type(source).__name__,
)
def test_graphs(source, weights_of):
    expected = {frozenset(edge[:2]): edge[2] for edge in NOVEL.edges(data="weight")}
    assert weights_of(cp.read_graph(source)) == expected


def test_a_null_weight_is_missing_and_large_ids_survive():
    graph = cp.read_graph(
        pl.DataFrame({"from": [2**60 + 1, 1], "to": [1, 2], "weight": [3.0, None]})
    )
    assert (graph.nodes, graph.adjacency.sum()) == ([2**60 + 1, 1, 2], 8)


def test_igraph_types_are_sides():
    graph = cp.read_graph(igraph.Graph.Bipartite([True, False, False], [(0, 1), (0, 2)]))
    assert (graph.nodes, graph.reading.sides) == ([1, 2, 0], [2, 1])


def test_the_rows_of_an_edge_index_follow_the_ids():
    edge_index = np.array([[4, 2, 2, 0], [2, 4, 0, 2]])
    graph = cp.read_graph(edge_index)
    assert graph.nodes == [0, 1, 2, 3, 4]
    assert_array_equal(graph.adjacency.nonzero(), [[0, 2, 2, 4], [2, 0, 4, 2]])
    assert cp.read_graph(edge_index.T).nodes == [0, 2, 4]
    assert cp.read_graph(edge_index * 2**40).n_nodes == 3
    data = SimpleNamespace(edge_index=edge_index, num_nodes=7, edge_weight=np.full(4, 2.0))
    assert (cp.read_graph(data).n_nodes, cp.read_graph(data).adjacency.sum()) == (7, 8)
    with pytest.raises(ValueError, match="format='edge_index'"):
        cp.read_graph(edge_index[:, 1:])
    assert cp.read_graph(edge_index[:, 1:], format="edge_index").n_edges == 2


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_labels_and_attributes(make):
    table = make({"who": ["c", "a", "b"], "label": ["x", None, "y"], "age": [3.5, 1.0, 2.0]})
    assert cp.read_labels(table, [*"abc"]).codes.tolist() == [-1, 1, 0]
    assert cp.read_attributes(table, [*"abc"]).continuous.tolist() == [[1], [2], [3.5]]


def test_results_go_back_to_graphs_by_id(fit):
    expected = dict(zip(fit.nodes, fit.labels, strict=True))
    graph = nx.Graph()
    graph.add_nodes_from([*sorted(NOVEL), "stranger"])
    other = igraph.Graph.from_networkx(graph)
    fit.annotate(graph)
    fit.annotate(other, key="group")
    assert nx.get_node_attributes(graph, "community") == expected
    assert graph.nodes[fit.nodes[3]]["confidence"] == fit.confidence[3]
    assert other.vs["group"] == [expected.get(node) for node in graph]
    assert "community" in "".join(nx.generate_graphml(graph))  # plain Python values
    with pytest.raises(ValueError, match="none of the target's nodes"):
        fit.annotate(nx.path_graph(3))


def test_results_go_back_to_anndata(fit, tmp_path):
    data = cells()[::-1].copy()
    fit.annotate(data)
    data.write_h5ad(tmp_path / "cells.h5ad")
    data = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert list(data.obs.comeplus.cat.categories) == list(map(str, range(fit.n_communities)))
    assert_array_equal(data.obs.comeplus.astype(int), fit.labels[::-1])
    assert_array_equal(data.obs.comeplus_confidence, fit.confidence[::-1])
    assert_array_equal(data.obsm["X_comeplus"], fit.embedding_frame().loc[data.obs_names])
    assert_array_equal(fit.embedding_frame().loc[fit.nodes[5]], fit.embeddings[5])
