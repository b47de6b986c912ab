"""Pitman–Yor weights, whose power-law tail expects many small communities."""

import jax.numpy as jnp
import numpy as np
import numpyro

import comeplus_ppl as cp


class PitmanYor(cp.StickBreaking):
    """π_k ~ Beta(1 − discount, concentration + k · discount), for k = 1, 2, …"""

    discount: float = 0.5

    def priors(self):
        return ["sticks ~ Beta(1 - discount, concentration + k * discount)"]

    def factors(self, truncation):
        k = jnp.arange(1, truncation + 1)
        taken = jnp.full(truncation, 1 - self.discount)
        return {"sticks": cp.factors.Beta(taken, self.concentration + k * self.discount)}

    def sample(self, truncation):
        with numpyro.plate("components", truncation):
            sticks = numpyro.sample("sticks", self.factors(truncation)["sticks"].distribution())
        return cp.break_sticks(jnp.log(sticks), jnp.log1p(-sticks))


model = cp.Model(weights=PitmanYor())

if __name__ == "__main__":
    tight = cp.Gaussian(spread=1e4, variance=1.0, dof=20.0)
    X = cp.simulate(cp.Model(PitmanYor(), tight), np.zeros((1000, 2)), truncation=100)["x"]
    priors = PitmanYor(), cp.StickBreaking()
    fits = [cp.fit_mixture(X, model=cp.Model(w, tight), truncation=100) for w in priors]
    print(*zip(priors, fits, strict=True), sep="\n")
