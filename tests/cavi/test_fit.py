"""`fit_mixture` as users meet it. The data are 2-D, so that the tests share compiled code."""

import json

import jax
import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import comeplus_ppl as cp
from comeplus_ppl.inference.storage import from_arrays, to_arrays

CENTRES = 9.0 * np.array([[0, 0], [1, 0], [0, 1], [1, 1], [2, 0]])
Z = np.repeat(np.arange(5), [160, 120, 100, 70, 50])
X = CENTRES[Z] + np.random.default_rng(0).normal(size=(500, 2))


class Mine(cp.StickBreaking):
    pass


@pytest.fixture(scope="module")
def posterior():
    return cp.fit_mixture(X)


def test_it_finds_the_clusters_largest_first(posterior):
    assert posterior.converged
    np.testing.assert_array_equal(posterior.labels, Z)
    np.testing.assert_array_equal(posterior.memberships.argmax(1), Z)
    np.testing.assert_allclose(posterior.memberships.sum(1), 1)
    np.testing.assert_allclose(posterior.means, CENTRES, atol=0.4)
    np.testing.assert_allclose(posterior.covariances, np.tile(np.eye(2), (5, 1, 1)), atol=0.45)
    np.testing.assert_allclose(posterior.weights, np.bincount(Z) / len(Z), atol=0.01)


def test_intervals_have_the_classical_width(posterior):
    low, high = posterior.interval("means")
    errors = np.sqrt(np.einsum("kdd->kd", posterior.covariances) / np.bincount(Z)[:, None])
    np.testing.assert_allclose(high - low, 2 * 1.645 * errors, rtol=0.2)


def test_new_rows_get_communities_and_a_density(posterior):
    np.testing.assert_array_equal(posterior.predict(CENTRES), range(5))
    truth = np.log(np.bincount(Z) / len(Z))[Z] + stats.norm.logpdf(X - CENTRES[Z]).sum(1)
    assert posterior.score_samples(X).mean() == pytest.approx(truth.mean(), abs=0.05)


def test_data_simulated_from_the_posterior_look_like_the_data(posterior):
    drawn = posterior.simulate(seed=1)["x"]
    assert all(stats.ks_2samp(a, b).pvalue > 0.001 for a, b in zip(drawn.T, X.T, strict=True))


def test_plain_sweeps_run_exactly_as_often_as_asked():
    plain = cp.fit_mixture(X, cp.CAVI(max_iter=50, tol=0, moves=False))
    assert len(plain.elbo) == len(plain.times) == 50
    assert not plain.converged


@pytest.mark.parametrize("seed", range(5))
def test_the_elbo_never_falls_and_moves_only_help(seed):
    rng = np.random.default_rng(seed)
    overlapping = CENTRES[Z] / rng.uniform(2, 4) + rng.standard_t(5, size=X.shape)
    plain, moved = (cp.fit_mixture(overlapping, cp.CAVI(moves=m), seed=seed) for m in (False, True))
    assert min(np.diff(plain.elbo).min(), np.diff(moved.elbo).min()) > -1e-8
    assert moved.elbo[-1] > plain.elbo[-1] - 0.1


def test_splits_recover_from_one_component_and_sticks_end_in_order():
    found = cp.fit_mixture(X, init=np.zeros(len(X)))
    np.testing.assert_array_equal(found.labels, Z)
    np.testing.assert_array_equal(found.components, range(5))


def test_the_truncation_grows_when_it_binds():
    cells = np.arange(750) % 25
    grid = 10.0 * np.c_[cells // 5, cells % 5] + np.random.default_rng(0).normal(size=(750, 2))
    assert agreement(cp.fit_mixture(grid).labels, cells) == 1


def test_a_longer_truncation_finds_the_same(posterior):
    longer = cp.fit_mixture(X, truncation=100)
    np.testing.assert_array_equal(longer.labels, Z)
    assert longer.elbo[-1] == pytest.approx(posterior.elbo[-1], abs=0.01)


def test_one_gaussian_is_one_community():
    assert cp.fit_mixture(X - CENTRES[Z]).n_communities == 1


@pytest.mark.parametrize(("scale", "shift"), [(1, 10_000), (0.001, 0), (1000, 0)])
@pytest.mark.parametrize("copies", [1, 10], ids=["float64 sweeps", "float32 sweeps"])
def test_float32_vectors_in_other_units_give_the_same_clusters(scale, shift, copies):
    labels = np.tile(Z, copies)
    vectors = CENTRES[labels] + np.random.default_rng(0).normal(size=(len(labels), 2))
    found = cp.fit_mixture((vectors * scale + shift).astype(np.float32))
    np.testing.assert_array_equal(found.labels, labels)


@pytest.mark.parametrize(
    ("vectors", "count"),
    [
        (np.repeat([[0.0, 0.0], [1.0, 2.0]], 500, 0), 2),
        (np.repeat([[0.1, 0.3], [1.7, 2.9]], 50_000, 0), 2),
        (np.c_[X[:280, 0], np.full(280, 0.1)], 2),
        (np.ones((30, 2)), 1),
        (X[:1], 1),
    ],
    ids=["repeats", "many repeats", "constant column", "constant", "one row"],
)
def test_degenerate_data_fit(vectors, count):
    found = cp.fit_mixture(vectors)
    assert found.n_communities == count
    assert np.isfinite(found.elbo).all()
    assert (np.linalg.eigvalsh(found.covariances) > 0).all()


def test_a_constant_column_merges_nothing():
    rng = np.random.default_rng(0)
    line = rng.normal(size=2000) + 4 * rng.integers(2, size=2000)
    assert cp.fit_mixture(np.c_[line, np.full(2000, 7.0)]).n_communities == 2


def test_fewer_points_than_dimensions_fit():
    found = cp.fit_mixture(np.random.default_rng(0).normal(size=(3, 4)))
    assert found.converged
    np.testing.assert_allclose(found.memberships.sum(1), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.where(np.arange(500)[:, None] == 7, np.nan, X)}, "row 7"),
        ({"X": np.where(np.arange(500)[:, None] == 9, np.inf, X)}, "row 9"),
        ({"X": X[:, 0]}, "matrix"),
        ({"X": X[:0]}, "matrix"),
        ({"X": [["a", "b"]]}, "real numbers"),
        ({"X": X * 1j}, "real numbers"),
        ({"X": np.zeros((5, 20_000))}, "DiagonalGaussian"),
        ({"X": X, "truncation": 0}, "truncation"),
        ({"X": X, "method": "cavi"}, "method"),
        ({"X": X, "init": Z[1:]}, "499 rows"),
        ({"X": X, "init": np.ones((500, 2))}, "probabilities"),
        ({"X": X, "nodes": "abc"}, "3 ids"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        cp.fit_mixture(**arguments)


@pytest.mark.bitwise
def test_every_form_of_init_starts_alike():
    forms = np.array(list("abcde"))[Z], np.eye(5)[Z], sparse.csr_array(np.eye(5)[Z])
    bounds = [cp.fit_mixture(X, cp.CAVI(max_iter=1), init=init).elbo[0] for init in forms]
    assert bounds[0] == bounds[1] == bounds[2]


@pytest.mark.bitwise
def test_a_seed_repeats_and_leaves_global_state_alone(posterior):
    before = np.random.get_state()[1].copy(), jax.config.jax_enable_x64  # noqa: NPY002
    np.testing.assert_array_equal(cp.fit_mixture(X, progress=False).elbo, posterior.elbo)
    np.testing.assert_array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert jax.config.jax_enable_x64 == before[1]


@pytest.mark.usefixtures("posterior")
def test_other_data_priors_and_resolution_compile_nothing(caplog):
    model = cp.Model(cp.StickBreaking(2), cp.Gaussian(resolution=0.05, variance=1, dof=9))
    with jax.log_compiles():
        cp.fit_mixture(2 * X[:430], model=model)
    assert "Compiling" not in caplog.text


def test_resolution_adds_itself_to_the_covariances():
    models = (cp.Model(components=cp.Gaussian(resolution=e)) for e in (0.0, 2.0))
    sharp, blurred = (cp.Posterior.from_memberships(X, Z, model, 20) for model in models)
    np.testing.assert_allclose(
        blurred.covariances[0] - sharp.covariances[0], 2 * np.eye(2), atol=0.1
    )


def test_arrays_and_json_hold_a_whole_fit():
    model = cp.Model(Mine(0.5), observations=cp.attributes({"parity": Z % 2}))
    fitted = cp.Posterior.from_memberships(X, Z, model)
    description, arrays = to_arrays(fitted)
    description = json.loads(json.dumps(description))
    assert not any(array.dtype.hasobject for array in arrays.values())
    with pytest.raises(ValueError, match="your own block Mine"):
        from_arrays(description, arrays)
    loaded = from_arrays(description, arrays, model)
    assert repr(loaded.model) == repr(fitted.model)
    np.testing.assert_array_equal(loaded.memberships, fitted.memberships)
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))


def test_the_estimator_works_in_a_pipeline():
    pipeline = clone(make_pipeline(StandardScaler(), cp.BayesianMixture(random_state=1))).fit(X)
    np.testing.assert_array_equal(pipeline.predict(X), Z)
    np.testing.assert_allclose(pipeline.predict_proba(X), np.eye(5)[Z], atol=0.01)
    centre, between = pipeline.score_samples([[0, 0], [4.5, 4.5]])
    assert centre > between + 5
    with pytest.raises(ValueError, match="features"):
        pipeline[-1].predict(X[:, :1])


def test_minibatches_from_a_sorted_file_reach_the_full_batch_answer(tmp_path):
    labels = np.repeat(Z, 80)
    vectors = CENTRES[labels] / 2 + np.random.default_rng(0).normal(size=(len(labels), 2))
    np.save(tmp_path / "vectors.npy", vectors)
    mapped = np.load(tmp_path / "vectors.npy", mmap_mode="r")
    streamed, whole = cp.fit_mixture(mapped, cp.MinibatchCAVI(2000)), cp.fit_mixture(vectors)
    assert streamed.converged
    assert isinstance(streamed.vectors, np.memmap)
    assert agreement(streamed.labels, whole.labels) > 0.995
    assert streamed.elbo[-1] == pytest.approx(whole.elbo[-1], abs=1e-4 * len(labels))


@pytest.mark.parametrize("family", [cp.Gaussian, cp.DiagonalGaussian])
def test_summaries_are_the_means_of_the_draws(family):
    few = np.r_[0:12, -3:0]
    found = cp.Posterior.from_memberships(
        X[few], np.repeat([0, 1], [12, 3]), cp.Model(components=family())
    )
    draws = found.draws(4000)
    np.testing.assert_allclose(draws["weights"][0].mean(0), found.weights, atol=0.015)
    variances = np.einsum("skii->ki", draws["covariances"][0]) / 4000
    np.testing.assert_allclose(variances, np.einsum("kii->ki", found.covariances), rtol=0.06)


def test_rows_in_step_with_a_stride_do_not_skew_the_priors():
    alternating = np.tile([[0.0], [50.0]], (100_000, 1))
    assert cp.Model().scaled_to(alternating).components.centre == pytest.approx(25, abs=1)
