"""Student-t components, which outliers do not drag. A plain NumPyro model, for SVI and NUTS."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

import comeplus_ppl as cp


def model(X, truncation):
    """Stick-breaking weights, and Student-t components with a scale for each column."""
    centre, spread = X.mean(0), X.std(0)
    log_weights = cp.StickBreaking().sample(truncation)
    tails = numpyro.sample("degrees_of_freedom", dist.Gamma(2.0, 0.2))
    with numpyro.plate("components", truncation):
        locations = numpyro.sample("locations", dist.Normal(centre, spread).to_event(1))
        scales = numpyro.sample("scales", dist.LogNormal(jnp.log(spread / 3), 1.0).to_event(1))
    scale_trils = scales[:, :, None] * jnp.eye(X.shape[1])
    components = dist.MultivariateStudentT(tails, locations, scale_trils)
    with numpyro.plate("points", len(X)):
        numpyro.sample("x", cp.Mixture(log_weights, components), obs=X)


def demo() -> dict[str, cp.Posterior]:
    """Fit two heavy-tailed clusters with two components of either family."""
    held = {
        "sticks": np.array([0.5, 0.999]),
        "degrees_of_freedom": 2.5,
        "locations": np.array([[-6.0, 0.0], [6.0, 0.0]]),
        "scales": np.ones((2, 2)),
    }
    X = cp.simulate(model, np.eye(300, 2), truncation=2, given=held)["x"]
    sides = X[:, 0] > 0
    return {
        "Student-t": cp.fit_mixture(X, cp.SVI(), model, truncation=2, init=sides),
        "Gaussian": cp.fit_mixture(X, cp.CAVI(moves=False), truncation=2, init=sides),
    }


if __name__ == "__main__":
    import arviz as az

    fits = demo()
    comparison = az.compare({name: posterior.to_arviz() for name, posterior in fits.items()})
    print(comparison)
