import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

import comeplus_ppl as cp
from comeplus_ppl.inference import draws
from comeplus_ppl.inference.gibbs import sweep
from comeplus_ppl.model.factors import Gamma

POINTS, SIZE, REPLICATES, DOF = 5, 3, 6000, 5.0


@pytest.fixture(scope="module")
def joint():
    """Independent draws of the sites and the data, by SciPy. All z lie within the truncation."""
    rng = np.random.default_rng(0)
    sticks = rng.beta(1, 1, (4 * REPLICATES, SIZE))
    left = np.cumprod(1 - sticks, 1)
    z = (rng.random((len(sticks), POINTS, 1)) < left[:, None]).sum(2)
    sticks, z = (array[(z < SIZE).all(1)][:REPLICATES] for array in (sticks, z))
    means = rng.normal(0, 2, (REPLICATES, SIZE, 2))
    precisions = stats.wishart(DOF, np.eye(2) / DOF).rvs((REPLICATES, SIZE), rng)
    own = np.arange(REPLICATES)[:, None], z
    noise = rng.normal(size=(REPLICATES, POINTS, 2))
    x = means[own] + np.matvec(np.linalg.cholesky(np.linalg.inv(precisions))[own], noise)
    return (
        {"sticks": sticks, "means": means, "precision_trils": np.linalg.cholesky(precisions)},
        z,
        x,
    )


@jax.jit
def after_sweeps(model, sites, x):
    def one(sites, x, key):
        points = {name: model.factors(SIZE)[name].at(value) for name, value in sites.items()}
        points = jax.tree.map(lambda leaf: jnp.asarray(leaf, float), points)

        def step(state, _):
            key, points, transition = sweep(
                model, state[1], (x[None],), POINTS, jnp.zeros(SIZE), state[0]
            )
            return (key, points), transition

        return jax.tree.map(lambda leaf: leaf[-1], jax.lax.scan(step, (key, points), length=6)[1])

    keys = jax.random.split(jax.random.key(0), REPLICATES)
    return jax.lax.map(lambda inputs: one(*inputs), (sites, x, keys))


def functions(sites, z, x):
    """Test functions of the joint distribution, a column each."""
    own = np.arange(REPLICATES)[:, None], z
    residuals = np.vecmat(x - sites["means"][own], sites["precision_trils"][own])
    columns = [*sites.values(), *(value**2 for value in sites.values())]
    columns += [z, z[:, :1] == z[:, 1:], residuals, residuals**2, sites["means"][own] * x]
    table = np.concatenate([column.reshape(REPLICATES, -1) for column in columns], 1)
    return table[:, table.std(0) > 0]


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    ("concentration", "dof", "right"), [(1.0, DOF, True), (1.3, DOF, False), (1.0, DOF + 2, False)]
)
def test_geweke_sweeps_keep_the_joint_distribution_and_a_wrong_prior_does_not(
    joint, concentration, dof, right
):
    sites, z, x = joint
    family = cp.Gaussian(centre=0.0, spread=4.0, variance=1.0, dof=dof)
    model = cp.Model(cp.StickBreaking(concentration), family).scaled_to(x[0])
    moved = jax.device_get(after_sweeps(model, sites, x))
    before = functions(sites, z, x)
    after = functions({name: moved.sites[name] for name in sites}, moved.assignments, x)
    scores = stats.ttest_rel(before, after).statistic
    assert (np.abs(scores).max() < 4) == right
    assert (moved.assignments != z).mean() > 0.2


class Counts(cp.Observation):
    """A user's own block: a Poisson count for each point, with a Gamma rate in each component."""

    name: str = "counts"

    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            rates = numpyro.sample("rates", dist.Gamma(1.0, 0.1))
        return lambda z: dist.Poisson(rates[z][..., None]).to_event(1)

    def factors(self, truncation):
        return {"rates": Gamma(jnp.ones(truncation), jnp.full(truncation, 0.1))}

    def features(self, rows):
        return jnp.concatenate([rows, rows * 0 + 1, jax.scipy.special.gammaln(rows + 1)], 1)

    def update(self, site, q, statistics):
        return Gamma(1 + statistics[:, 0], 0.1 + statistics[:, 1])

    def coefficients(self, q, truncation):
        return jnp.stack([q["rates"].mean_log, -q["rates"].mean, -jnp.ones(truncation)], 1)


@pytest.fixture(scope="module")
def extended(clusters):
    """A fit with a user's block, and known labels that put the smallest cluster first."""
    X, labels = clusters
    counts = np.random.default_rng(0).poisson(np.array([2, 10, 30])[labels])[:, None]
    known = np.where(np.arange(150) >= 145, "small", None)
    model = cp.Model(observations=(Counts(counts), cp.KnownLabels(known)))
    return lambda **settings: cp.fit_mixture(X, cp.Gibbs(**settings), model, 4, init=labels), counts


def test_a_users_block_gets_its_exact_conditional(extended, clusters):
    fit, counts = extended
    posterior, labels = fit(draws=300), clusters[1]
    np.testing.assert_array_equal(posterior.labels, labels)
    assert posterior.components[2] == 0
    exact = (1 + np.bincount(labels, counts[:, 0])) / (0.1 + np.bincount(labels))
    rates = posterior.draws()["rates"][:, :, posterior.components]
    np.testing.assert_allclose(rates.mean((0, 1)), exact, rtol=0.03)


@pytest.mark.bitwise
def test_a_seed_repeats_and_chains_differ(extended):
    first, second = (extended[0](draws=300).draws()["means"] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert (first[0] != first[1]).all()


def test_draws_are_thinned_to_the_memory_limit(extended, monkeypatch):
    monkeypatch.setattr(draws, "STORED", 5000)
    stored = extended[0](draws=300).draws()
    assert sum(array.size for name, array in stored.items() if name != "weights") <= 5000
