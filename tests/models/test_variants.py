"""Each file in models/ runs as a script, and recovers what it adds."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import adjusted_mutual_info_score

import comeplus_ppl as cp

MODELS = Path(__file__).parents[2] / "models"


def run(name):
    """The script's variables, after it has run."""
    return runpy.run_path(str(MODELS / f"{name}.py"), run_name="__main__")


def test_the_papers_model_finds_its_own_clusters():
    script = run("paper")
    assert adjusted_mutual_info_score(script["truth"], script["posterior"].labels) > 0.95


def test_the_finite_model_recovers_its_weights():
    script = run("finite")
    assert script["posterior"].truncation == 4
    np.testing.assert_allclose(script["posterior"].weights, script["weights"], atol=0.04)


def test_pitman_yor_is_exact_and_preferred_on_its_own_data():
    script = run("pitman_yor")
    cp.check(script["model"].replace(components=cp.DiagonalGaussian()))
    own, other = script["fits"]
    assert own.elbo[-1] > other.elbo[-1] + 3


def test_a_learned_concentration_is_exact_and_follows_the_truth():
    script = run("learned_concentration")
    cp.check(script["model"].replace(components=cp.DiagonalGaussian()))
    for truth, learned in script["learned"].items():
        assert truth / 2 < learned < truth * 2


def test_known_labels_help_the_other_points():
    scores = run("known_labels")["scores"]
    assert scores["with"] > scores["without"] + 0.05


def test_informative_attributes_help_and_noise_costs_little():
    scores = run("attributes")["scores"]
    assert scores["informative"] > scores["no"] + 0.1
    assert scores["shuffled"] > scores["no"] - 0.02


def test_many_columns_of_noise_cost_little():
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=600)
    X = 3.5 * np.eye(3, 2)[z] + rng.normal(size=(600, 2))
    noise = cp.Categorical(rng.integers(4, size=(600, 10))), cp.Continuous(rng.random((600, 10)))
    alone, noisy = (cp.fit_mixture(X, model=cp.Model(observations=o)).labels for o in ((), noise))
    assert adjusted_mutual_info_score(z, noisy) > adjusted_mutual_info_score(z, alone) - 0.02


def test_student_t_beats_the_gaussian_by_loo_and_recovers_its_tails():
    script = run("student_t")
    table = script["comparison"]
    assert table.index[0] == "Student-t"
    assert abs(table["elpd_diff"].iloc[1]) > 2 * table["dse"].iloc[1]
    fit = script["fits"]["Student-t"]
    residuals = fit.vectors - fit.means[fit.labels]

    def loss(logs):
        tails, *variances = np.exp(logs)
        return -stats.multivariate_t(shape=np.diag(variances), df=tails).logpdf(residuals).sum()

    likeliest = np.exp(optimize.minimize(loss, np.zeros(3)).x[0])
    assert fit.draws()["degrees_of_freedom"].mean() == pytest.approx(likeliest, abs=0.5)
