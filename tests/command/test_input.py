"""The command keeps a user's own files, and takes the answers to the readers' questions."""

import numpy as np
import pandas as pd
import pytest

import comeplus_ppl as cp


@pytest.mark.parametrize("name", ["report.html", "communities.csv", "fit.npz"])
def test_a_file_of_the_users_is_not_replaced(name, refusal, edges, tmp_path):
    (tmp_path / name).write_text("mine")
    line = refusal("fit", edges, "--out", tmp_path)
    assert name in line
    assert "--overwrite" in line
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_overwrite_allows_it_and_a_rerun_needs_no_flag(run, refusal, fitted, tmp_path):
    (tmp_path / "new.txt").write_text("new 0\nnew 1\n")
    (tmp_path / "new_nodes.csv").write_text("mine")
    command = "predict", fitted, tmp_path / "new.txt", "--out", tmp_path
    assert "--overwrite" in refusal(*command)
    run(*command, "--overwrite")
    run(*command)
    assert pd.read_csv(tmp_path / "new_nodes.csv").node.tolist() == ["new"]


def test_a_first_column_of_distinct_integers(run, refusal, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"height": rng.permutation(60)[:30] + 140, "x": rng.normal(size=30)})
    table.to_csv(tmp_path / "people.csv", index=False)
    command = "mixture", tmp_path / "people.csv", "--out", tmp_path / "out"
    assert "--no-id-column" in refusal(*command)
    run(*command, "--no-id-column")
    assert cp.load(tmp_path / "out" / "fit.npz").vectors.shape == (30, 2)
    run(*command, "--id-column", "height")
    assert cp.load(tmp_path / "out" / "fit.npz").nodes == table.height.tolist()


def test_bipartite_and_missing_weight(run, tmp_path):
    (tmp_path / "g.csv").write_text("1,1,0.5\n1,2,\n2,2,0.25\n")
    flags = "--bipartite", "--missing-weight", 0.125, "--dimensions", 4
    run("fit", tmp_path / "g.csv", "--out", tmp_path, *flags)
    graph = cp.load(tmp_path / "fit.npz").graph
    assert (graph.nodes, graph.reading.sides) == (["L1", "L2", "R1", "R2"], [2, 2])
    assert graph.adjacency[0, 3] == 0.125
