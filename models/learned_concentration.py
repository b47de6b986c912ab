"""A Gamma prior on the concentration ρ, which CAVI and Gibbs then learn exactly."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

import comeplus_ppl as cp


class LearnedConcentration(cp.Weights):
    """ρ ~ Gamma(shape, rate), and π_k ~ Beta(1, ρ)."""

    shape: float = 1.0
    rate: float = 0.5
    shared = ("concentration",)

    def priors(self):
        return ["concentration ~ Gamma(shape, rate)", "sticks ~ Beta(1, concentration)"]

    def sample(self, truncation):
        concentration = numpyro.sample("concentration", dist.Gamma(self.shape, self.rate))
        with numpyro.plate("components", truncation):
            sticks = numpyro.sample("sticks", dist.Beta(1.0, concentration))
        return cp.break_sticks(jnp.log(sticks), jnp.log1p(-sticks))

    def factors(self, truncation):
        prior, ones = cp.factors.Gamma(self.shape, self.rate), jnp.ones(truncation)
        return {"sticks": cp.factors.Beta(ones, prior.mean * ones), "concentration": prior}

    def update(self, site, q, counts):
        if site == "sticks":
            return cp.factors.Beta(1 + counts, q["concentration"].mean + cp.counts_after(counts))
        return cp.factors.Gamma(self.shape + len(counts), self.rate - q["sticks"].mean_log1m.sum())

    def expected_log_weights(self, q):
        return cp.break_sticks(q["sticks"].mean_log, q["sticks"].mean_log1m)

    def kl(self, q, truncation):
        """E log p(π | ρ) is log Beta(π | 1, E ρ), but with E log ρ in place of log E ρ."""
        rho, ones = q["concentration"], jnp.ones(truncation)
        at_mean = q["sticks"].kl(cp.factors.Beta(ones, rho.mean * ones))
        return {
            "sticks": at_mean + jnp.log(rho.mean) - rho.mean_log,
            "concentration": rho.kl(cp.factors.Gamma(self.shape, self.rate)),
        }


model = cp.Model(weights=LearnedConcentration())


def demo(concentration: float, seed: int) -> float:
    """Simulate with a known ρ, and return its posterior mean.

    A large ρ comes back low, because q settles on one order of the sticks, the largest first.
    """
    tight = model.replace(components=cp.Gaussian(spread=1e4, variance=1.0, dof=20.0))
    X = cp.simulate(tight, np.zeros((1000, 2)), 100, seed, {"concentration": concentration})["x"]
    return float(cp.fit_mixture(X, model=tight, truncation=100).q["concentration"].mean)


if __name__ == "__main__":
    learned = {true: np.mean([demo(true, seed) for seed in range(5)]) for true in (1.0, 6.0)}
    for true, mean in learned.items():
        print(f"true concentration {true}: posterior mean {mean:.2f}, over five data sets")
