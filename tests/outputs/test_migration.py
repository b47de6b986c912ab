"""Results saved in the first format open whole, and report what they did then."""

import json
from pathlib import Path

import numpy as np
import pytest

import comeplus_ppl as cp

FOLDER = Path(__file__).parent / "version-1"
REPORTED = json.loads((FOLDER / "reported.json").read_text("utf-8"))
GRAPHS = [name for name in REPORTED if name != "mixture"]


@pytest.mark.parametrize("name", REPORTED)
def test_it_reports_the_same_and_again_once_saved_anew(name, tmp_path):
    first, then = cp.load(FOLDER / f"{name}.npz"), REPORTED[name]
    first.save(tmp_path / "again.npz")
    for result in (first, cp.load(tmp_path / "again.npz")):
        posterior = getattr(result, "posterior", result)
        assert list(result.nodes) == then["nodes"]
        assert result.labels.tolist() == then["labels"]
        assert (list(posterior.nodes), posterior.method) == (then["covered"], then["method"])
        np.testing.assert_allclose(result.memberships.max(1), then["confidence"], atol=1e-5)
        np.testing.assert_allclose(posterior.means, then["means"], atol=1e-5)
        np.testing.assert_allclose(posterior.weights, then["weights"], atol=1e-5)
        assert list(result.table().get("known_label", [])) == then["known_labels"]


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graphs_fit_answers_what_its_release_could_not(name):
    fit = cp.load(FOLDER / f"{name}.npz")
    assert (fit.partitions(50) == fit.labels).mean() > 0.9
    assert fit.k_distribution().idxmax() == fit.n_communities
    assert fit.same_community(3, 4) > 0.9
    assert fit.predict([("new", 3), ("new", 4)]).labels.tolist() == [fit.labels[3]]


def test_the_draws_of_a_gibbs_fit_reach_arviz_beside_the_graph():
    fit = cp.load(FOLDER / "gibbs.npz")
    data = fit.to_arviz()
    np.testing.assert_allclose(
        data["parameters"]["means"].mean(["chain", "draw"]), fit.posterior.means
    )
    assert data["log_likelihood"]["edges"].shape[:2] == (2, 20)


def test_another_level_can_be_taken():
    fit = cp.load(FOLDER / "small-components.npz")
    assert fit.at(fit.n_communities - 1).n_communities == fit.n_communities - 1
