import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import comeplus_ppl as cp

GROUPS = np.repeat([0, 1, 2], [60, 50, 40])

OWN_MODEL = """
import comeplus_ppl as cp

class Mine(cp.StickBreaking):
    pass

model = cp.Model(weights=Mine(1.0))
"""


@pytest.fixture
def vectors(tmp_path):
    points = 12 * np.eye(3, 2)[GROUPS] + np.random.default_rng(0).normal(size=(len(GROUPS), 2))
    names = pd.Index([f"p{row}" for row in range(len(GROUPS))], name="id")
    pd.DataFrame(points, names, ["x", "y"]).to_csv(tmp_path / "vectors.csv")
    return tmp_path / "vectors.csv"


def scores(printed):
    return {name: float(value) for name, value in map(str.split, printed.out.splitlines())}


def test_mixture_clusters_named_vectors(run, refusal, vectors, edges, tmp_path):
    printed = run("mixture", vectors, "--out", tmp_path / "out", "--truncation", 6)
    assert printed.out.startswith("3 communities among 150 points")
    table = pd.read_csv(tmp_path / "out" / "communities.csv")
    assert table.community.tolist() == GROUPS.tolist()
    assert table.node.tolist() == cp.load(tmp_path / "out" / "fit.npz").nodes
    assert "without a graph" in refusal("predict", tmp_path / "out", edges, "--out", tmp_path)


def test_mixture_keeps_the_embeddings_that_it_reads(run, vectors, tmp_path):
    np.save(tmp_path / "embeddings.npy", pd.read_csv(vectors, index_col=0).to_numpy())
    printed = run("mixture", tmp_path / "embeddings.npy", "--out", tmp_path, "--communities", 2)
    assert printed.out.startswith("2 communities")
    assert np.load(tmp_path / "embeddings.npy").shape == (150, 2)


def test_a_model_file_serves_fitting_and_loading(run, refusal, vectors, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    model, saved = ("--model", tmp_path / "mine.py"), tmp_path / "fit.npz"
    run("mixture", vectors, "--out", tmp_path, "--truncation", 6, *model)
    assert "Mine" in refusal("evaluate", saved, tmp_path / "communities.csv")
    assert scores(run("evaluate", saved, tmp_path / "communities.csv", *model))["AMI"] == 1


def test_compare_writes_a_table_and_a_plot(run, vectors, tmp_path):
    flags = "--methods", "cavi", "--truncation", 6
    printed = run("compare", vectors, "--out", tmp_path / "out", *flags)
    assert printed.out.startswith("Read 150 vectors in 2 dimensions")
    table = pd.read_csv(tmp_path / "out" / "comparison.csv", index_col=0)
    assert table.index.tolist() == ["CAVI"]
    assert table.K.tolist() == [3]
    assert (tmp_path / "out" / "elbo.png").read_bytes().startswith(b"\x89PNG")


def test_compare_tells_graphs_saved_fits_and_vectors_apart(run, monkeypatch, edges, fitted):
    problems = []
    monkeypatch.setattr(cp, "compare", lambda problem, **options: problems.append(problem))
    for name in (edges, fitted, fitted / "fit.npz"):
        run("compare", name)
        assert problems[-1].graph.n_nodes == 36
    for name in ("embeddings.npy", "embeddings.txt"):
        run("compare", fitted / name)
        np.testing.assert_allclose(problems[-1], problems[1].embeddings, rtol=1e-6)


def test_predict_places_new_nodes_and_keeps_the_fit(run, fitted, tmp_path):
    (tmp_path / "new.txt").write_text("50 1\n50 2\n50 3\n51 30\n51 31\n60 61\n")
    printed = run("predict", fitted, tmp_path / "new.txt", "--out", tmp_path)
    assert printed.out.startswith("Placed 4 new nodes")
    assert "2 with no path" in printed.out
    old = pd.read_csv(fitted / "communities.csv", index_col=0).community
    new = pd.read_csv(tmp_path / "new_nodes.csv", index_col=0).community
    assert new.to_dict() == {50: old[1], 51: old[30], 60: 3, 61: 3}
    assert len(np.load(tmp_path / "new_embeddings.npy")) == 4


@pytest.mark.parametrize("name", ["", "communities.csv", "fit.npz"])
def test_evaluate_scores_the_labelled_nodes(run, fitted, tmp_path, name):
    truth = {node: node // 10 for node in range(30)}
    rows = (f"{node}\t{label}\n" for node, label in (truth | {99: 0}).items())
    (tmp_path / "labels.tsv").write_text("".join(rows))
    printed = run("evaluate", fitted / name, tmp_path / "labels.tsv")
    expected = adjusted_mutual_info_score(list(truth.values()), [node // 12 for node in truth])
    assert scores(printed)["AMI"] == pytest.approx(expected, abs=1e-4)
    assert scores(printed)["labelled"] == 30
    (warning,) = printed.err.splitlines()
    assert warning.startswith("comeplus: warning: ")


def test_evaluate_reads_a_result_that_a_spreadsheet_saved(run, tmp_path):
    result = "\ufeffnode;community;probability\r\na;0;0,9\r\nb;0;1\r\nc;1;1\r\n'=d;1;0,5\r\n"
    (tmp_path / "result.csv").write_bytes(result.encode())
    (tmp_path / "labels.txt").write_text("=d y\nc y\nb x\na x\n")
    found = scores(run("evaluate", tmp_path / "result.csv", tmp_path / "labels.txt"))
    assert (found["labelled"], found["ARI"]) == (4, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\nb\n", "missing column"), ("a,1\na,2\n", "line 2"), ("x,1\ny,2\n", "none of its ids")],
)
def test_evaluate_refuses_a_result_that_it_cannot_score(refusal, fitted, tmp_path, text, message):
    (tmp_path / "result.csv").write_text(text)
    assert message in refusal("evaluate", tmp_path / "result.csv", fitted / "communities.csv")


def test_a_fits_own_embeddings_keep_their_nodes(run, fitted, tmp_path):
    run("mixture", fitted / "embeddings.npy", "--out", tmp_path, "--covariance", "diagonal")
    tables = (pd.read_csv(folder / "communities.csv").node for folder in (fitted, tmp_path))
    assert next(tables).equals(next(tables))


def test_a_saved_mixture_can_be_compared(run, vectors, tmp_path):
    run("mixture", vectors, "--out", tmp_path / "out")
    assert "CAVI" in run("compare", tmp_path / "out", "--methods", "cavi").out


def test_a_flag_that_would_do_nothing_is_refused(refusal, edges, fitted, tmp_path):
    assert "--categorical" in refusal("fit", edges, "--out", tmp_path, "--categorical", "zip")
    assert "--unweighted" in refusal("compare", fitted, "--unweighted")
