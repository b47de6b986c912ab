"""Models as values: printing, priors, observations, plain functions, simulation and diagrams."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from scipy import stats

import comeplus_ppl as cp
from comeplus_ppl.model.program import as_model

X = np.random.default_rng(0).normal([3, -1], [2, 0.5], size=(50, 2))


def plain(X, truncation):
    log_weights = cp.StickBreaking().sample(truncation)
    components = cp.Gaussian().scaled_to(X).sample(truncation)(jnp.arange(truncation))
    with numpyro.plate("points", len(X)):
        numpyro.sample("x", cp.Mixture(log_weights, components), obs=X)


class Laplace(cp.Components):
    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            centres = numpyro.sample("centres", dist.Normal(jnp.zeros(2)).to_event(1))
        return lambda z: dist.Laplace(centres[z]).to_event(1)


def test_printing_shows_the_priors_in_force():
    model = cp.Model(cp.StickBreaking(0.25))
    assert "centre=from data" in repr(model)
    shown = repr(model.scaled_to(X))
    for part in (
        "concentration=0.25",
        "sticks ~ Beta",
        "Wishart",
        "dof=6",
        f"{X[:, 0].mean():.3g}",
    ):
        assert part in shown


def test_models_are_frozen():
    with pytest.raises(AttributeError):
        cp.Model().components.resolution = 1.0


def test_priors_follow_a_change_of_units():
    first, second = cp.Gaussian().scaled_to(X), cp.Gaussian().scaled_to(X * [10, 0.1] + 7)
    np.testing.assert_allclose(second.centre, first.centre * [10, 0.1] + 7)
    np.testing.assert_allclose(second.variance, first.variance * np.outer([10, 0.1], [10, 0.1]))


@pytest.mark.parametrize("model", [cp.Model(), plain])
def test_log_joint_matches_scipy_without_renormalising(model):
    trils = np.array([np.eye(2), [[2.0, 0.0], [1.0, 0.5]]])
    values = {"sticks": np.array([0.5, 0.4]), "means": X[:2], "precision_trils": trils}
    with jax.enable_x64(True):
        found = jax.jit(lambda x: as_model(model).scaled_to(X).log_joint(values, (x,), 2))(X)
    densities = [
        stats.multivariate_normal(mean, np.linalg.inv(tril @ tril.T)).logpdf(X)
        for mean, tril in zip(X[:2], trils, strict=True)
    ]
    np.testing.assert_allclose(found, np.log([0.5, 0.2]) + np.transpose(densities))


@pytest.mark.parametrize(
    ("model", "site"), [(plain, "'means'"), (cp.Model(components=Laplace()), "'centres'")]
)
def test_cavi_refuses_a_model_without_updates(model, site):
    with pytest.raises(ValueError, match=f"{site}.*SVI.*NUTS"):
        cp.fit_mixture(X, cp.CAVI(), model)


def test_attributes_sorts_columns_into_blocks():
    table = pd.DataFrame(
        {
            "team": pd.array(["a", None, "b", "c", "a"], "string"),
            "member": [True, False, True, None, True],
            "flag": [0, 1, 1, 0, np.nan],
            "age": pd.array([20, 30, None, 41, 52], "Int64"),
            "name": list("vwxyz"),
            "constant": 1,
        }
    )
    with pytest.warns(UserWarning, match="name.*constant.*left out"):
        three, two, numbers = cp.attributes(table)
    np.testing.assert_array_equal(three.values[0], [0, np.nan, 1, 2, 0])
    np.testing.assert_array_equal(
        two.values.T.to_numpy(), [[0, 1, 0, np.nan, 0], [0, 1, 1, 0, np.nan]]
    )
    np.testing.assert_array_equal(numbers.values[0], [20, 30, np.nan, 41, 52])


def test_every_kind_of_missing_label_is_missing():
    labels = ["b", None, np.nan, "", pd.NA, 0, "b"]
    codes = cp.KnownLabels(labels).scaled_to(labels).values[:, 0]
    np.testing.assert_array_equal(codes, [0, np.nan, np.nan, np.nan, np.nan, 1, 0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cp.StickBreaking(0.0), "positive"),
        (lambda: cp.Dirichlet(0), "at least 1"),
        (lambda: cp.Gaussian(variance=-1.0).scaled_to(X), "variance"),
        (lambda: cp.Gaussian(dof=0.5).scaled_to(X), "must exceed 1"),
        (lambda: cp.Model(cp.Gaussian()).scaled_to(X), "weights is a Gaussian"),
        (lambda: cp.fit_mixture(X, model="gaussian"), "cp.Model"),
        (lambda: cp.fit_mixture(X, model=cp.Model(observations=(cp.KnownLabels([1]),))), "1 rows"),
    ],
)
def test_bad_models_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize("model", [cp.Model(), plain])
def test_simulated_points_follow_the_simulated_sites(model):
    drawn = cp.simulate(model, np.tile(X, (80, 1)), 2, given={"sticks": np.array([0.6, 0.5])})
    z, x = drawn["assignments"], drawn["x"]
    assert np.mean(z == 0) == pytest.approx(0.6 / 0.8, abs=0.03)
    white = np.einsum("nd,nde->ne", x - drawn["means"][z], drawn["precision_trils"][z])
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.001


def test_the_diagram_has_every_site_and_dependence():
    (axes,) = cp.render().axes
    shown = {text.get_text().split("\n")[0] for text in axes.texts}
    assert shown == {
        "sticks",
        "means",
        "precision_trils",
        "assignments",
        "x",
        "components",
        "points",
    }
    assert sum(type(patch).__name__ == "FancyArrowPatch" for patch in axes.patches) == 4
