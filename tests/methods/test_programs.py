"""Models without exact updates: a plain NumPyro function, and a block without guide factors."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import comeplus_ppl as cp
from comeplus_ppl.inference.replicates import likelihoods_and_ratios


def unit_normals(X, truncation):
    """Uses nothing of ours. Given clear clusters, its posterior is known in closed form."""
    shares = numpyro.sample("shares", dist.Dirichlet(jnp.ones(truncation)))
    centres = numpyro.sample(
        "centres", dist.Normal(np.mean(X, 0), 100).expand([truncation, 2]).to_event(2)
    )
    mixture = dist.MixtureSameFamily(dist.Categorical(shares), dist.Normal(centres, 1).to_event(1))
    with numpyro.plate("points", len(X)):
        numpyro.sample("x", mixture, obs=X)


@pytest.mark.parametrize("method", [cp.SVI(), cp.NUTS(chains=2, draws=400)], ids=["SVI", "NUTS"])
def test_a_plain_function_gets_its_known_posterior(clusters, method):
    X, labels = clusters
    posterior = cp.fit_mixture(X, method, unit_normals, 3, init=labels)
    assert posterior.converged
    np.testing.assert_array_equal(posterior.labels, labels)
    sizes, centres = np.bincount(labels), posterior.draws()["centres"]
    np.testing.assert_allclose(
        posterior.means, [X[labels == k].mean(0) for k in range(3)], atol=0.04
    )
    np.testing.assert_allclose(centres.std((0, 1)) * sizes[:, None] ** 0.5, 1, rtol=0.15)
    np.testing.assert_allclose(posterior.weights, (sizes + 1) / 153, atol=0.01)
    np.testing.assert_allclose(posterior.covariances, np.tile(np.eye(2), (3, 1, 1)))
    if isinstance(method, cp.SVI):
        _, ratios = likelihoods_and_ratios(posterior, np.arange(1), 1000, 0)
        assert ratios.mean() == pytest.approx(posterior.elbo[-1], abs=0.2)
        assert ratios.std() < 0.5  # q is nearly exact, so each ratio is nearly the evidence


class Laplace(cp.Components):
    """A block that declares its sites and nothing else."""

    def sample(self, truncation):
        scale = numpyro.sample("scale", dist.LogNormal())
        with numpyro.plate("components", truncation):
            centres = numpyro.sample("centres", dist.Normal(jnp.zeros(2), 5).to_event(1))
        return lambda z: dist.Laplace(centres[z], scale).to_event(1)


def test_svi_mixes_declared_and_automatic_factors(clusters):
    X, labels = clusters
    posterior = cp.fit_mixture(X, cp.SVI(), cp.Model(cp.StickBreaking(0.05), Laplace()))
    np.testing.assert_array_equal(posterior.labels, labels)
    medians = np.array([np.median(X[labels == k], 0) for k in range(3)])
    scale = np.abs(X - medians[labels]).mean()
    assert posterior.draws()["scale"].mean() == pytest.approx(scale, rel=0.05)


@pytest.mark.parametrize("model", [unit_normals, cp.Model(components=Laplace())])
def test_gibbs_names_the_site_and_the_methods_that_work(clusters, model):
    with pytest.raises(ValueError, match=r"Gibbs.*'centres'.*cp\.SVI\(\) or cp\.NUTS"):
        cp.fit_mixture(clusters[0], cp.Gibbs(), model, 3)


def test_a_site_that_would_be_mistaken_for_a_summary_is_refused(clusters):
    def model(X, truncation):
        numpyro.sample("means", dist.Normal())
        unit_normals(X, truncation)

    with pytest.raises(ValueError, match=r"site 'means' has shape.*rename"):
        cp.fit_mixture(clusters[0], cp.NUTS(), model, 3, init=clusters[1])


def test_new_rows_do_not_rescale_a_functions_priors(clusters):
    def standardised(X, truncation):
        offsets = numpyro.sample("offsets", dist.Normal().expand([truncation, 2]).to_event(2))
        components = dist.Normal(np.mean(X, 0) + np.std(X, 0) * offsets, 1).to_event(1)
        numpyro.sample("x", cp.Mixture(jnp.full(truncation, -np.log(3)), components), obs=X)

    X, labels = clusters
    posterior = cp.fit_mixture(X, cp.SVI(), standardised, 3, init=labels)
    assert [posterior.predict(X[[row]])[0] for row in (0, 60, 110)] == [0, 1, 2]
    expected = posterior.means[labels] - X
    np.testing.assert_allclose(posterior.point_gradients(), expected, atol=0.2)
