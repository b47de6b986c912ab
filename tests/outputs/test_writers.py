import csv

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comeplus_ppl as cp
from comeplus_ppl.graphs.vectors import read_vectors
from comeplus_ppl.reporting import evaluation, writers
from comeplus_ppl.reporting.tables import community_table


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_communities_csv_is_the_frame(fit, tmp_path):
    writers.write_communities(fit, tmp_path / "c.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "c.csv"), fit.to_frame(), rtol=1e-5)


def test_the_table_file_is_the_table(fit, tmp_path):
    writers.write_table(fit, tmp_path / "t.csv")
    written, table = pd.read_csv(tmp_path / "t.csv", index_col=0), community_table(fit)
    assert list(written) == list(table)
    np.testing.assert_allclose(written.iloc[:, :-1], table.iloc[:, :-1].astype(float), atol=1e-4)
    assert written.central_members[0].split(" | ") == list(map(str, table.central_members[0]))


def test_formulas_stay_text_and_plain_ids_stay_plain(awkward, rename, tmp_path):
    writers.write_communities(awkward, tmp_path / "c.csv")
    cells = [row[0] for row in rows_of(tmp_path / "c.csv")[1:]]
    assert cells[:3] == ["'=1+1", "''=1+1", "'@alice"]
    assert cells[3:] == awkward.nodes[3:]
    writers.write_table(rename([f"=A{row}" for row in range(40)]), tmp_path / "t.csv")
    assert all(row[-1].startswith("'=") for row in rows_of(tmp_path / "t.csv")[1:])


@given(st.text("'=+-@ \t1.ea"))
@settings(derandomize=True, max_examples=500, deadline=None)
def test_a_cell_is_no_formula_and_gives_its_name_back(name):
    cell = writers.as_cell(name)
    assert writers.from_cell(cell) == name
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        float(cell)


def test_evaluation_matches_every_awkward_name(awkward, tmp_path):
    writers.write_communities(awkward, tmp_path / "c.csv")
    with (tmp_path / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        rows = list(zip(awkward.nodes, (f"group {k}" for k in awkward.labels), strict=True))
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("node", "label"), *rows[::-1]])
    nodes, communities = evaluation.read_communities(tmp_path / "c.csv")
    assert nodes == awkward.nodes
    for labels in ("labels.csv", "c.csv"):
        scores = evaluation.evaluate(nodes, communities, tmp_path / labels)
        assert (scores["labelled"], scores["ARI"]) == (40, 1)


def test_word2vec_reads_back_exactly(fit, tmp_path):
    writers.write_word2vec(fit, tmp_path / "e.txt")
    ids, matrix = read_vectors(tmp_path / "e.txt")
    assert ids == fit.nodes
    np.testing.assert_array_equal(matrix.astype(np.float32), fit.embeddings)


@pytest.mark.parametrize(
    ("write", "read"),
    [(writers.write_graphml, nx.read_graphml), (writers.write_gexf, nx.read_gexf)],
)
def test_gephi_files_hold_the_graph_and_communities(awkward, rename, tmp_path, write, read):
    fit = rename(["tab\tand\nline & more", *awkward.nodes[1:]])
    write(fit, tmp_path / "graph")
    graph = read(tmp_path / "graph")
    assert list(graph) == fit.nodes
    assert [community for _, community in graph.nodes("community")] == fit.labels.tolist()
    assert [share for _, share in graph.nodes("probability")] == pytest.approx(fit.confidence, 1e-5)
    np.testing.assert_array_equal(nx.to_numpy_array(graph), fit.graph.adjacency.toarray())
    write(awkward, tmp_path / "graph")
    assert cp.read_graph(tmp_path / "graph").n_edges == fit.graph.n_edges


@pytest.mark.parametrize(
    ("write", "ids", "message"),
    [
        (writers.write_word2vec, ["Jon Snow"], r"'Jon Snow'.*embeddings\.npy"),
        (writers.write_graphml, ["bell\a"], "XML cannot hold"),
        (writers.write_communities, [1, "1"], "cannot tell the nodes 1 and '1' apart"),
    ],
)
def test_names_that_a_format_cannot_hold_are_refused(rename, tmp_path, write, ids, message):
    with pytest.raises(ValueError, match=message):
        write(rename(ids), tmp_path / "file")
    assert not list(tmp_path.iterdir())
