"""Priors on the mixture weights."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from . import factors
from .blocks import Weights, require_positive
from .factors import Beta, Factors


class StickBreaking(Weights):
    """The Dirichlet process: π_k ~ Beta(1, ρ), and weight k is π_k ∏_{j<k} (1 − π_j).

    A smaller ``concentration`` ρ favours fewer components.
    """

    concentration: float = 1.0

    def __post_init__(self) -> None:
        require_positive(concentration=self.concentration)

    def priors(self) -> list[str]:
        return ["sticks ~ Beta(1, concentration)"]

    def sample(self, truncation: int) -> Array:
        import numpyro
        import numpyro.distributions as dist

        with numpyro.plate("components", truncation):
            sticks = numpyro.sample("sticks", dist.Beta(1.0, self.concentration))
        return break_sticks(jnp.log(sticks), jnp.log1p(-sticks))

    def factors(self, truncation: int) -> Factors:
        ones = jnp.ones(truncation)
        return {"sticks": Beta(ones, self.concentration * ones)}

    def update(self, site: str, q: Factors, statistics: Array) -> Beta:
        """Equations (7) and (8): γ_k1 = 1 + N_k and γ_k2 = ρ + Σ_{j>k} N_j."""
        prior = self.factors(len(statistics))["sticks"]
        return Beta(prior.a + statistics, prior.b + counts_after(statistics))

    def expected_log_weights(self, q: Factors) -> Array:
        """The weights' term of equation (12), corrected: E log π_k + Σ_{j<k} E log(1 − π_j)."""
        return break_sticks(q["sticks"].mean_log, q["sticks"].mean_log1m)


class Dirichlet(Weights):
    """A finite mixture of exactly ``components``, with weights ~ Dirichlet(concentration)."""

    components: int
    concentration: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.components, int) and self.components >= 1):
            raise ValueError(f"components is {self.components!r}; give an int of at least 1")
        require_positive(concentration=self.concentration)

    def priors(self) -> list[str]:
        return ["proportions ~ Dirichlet(concentration)"]

    @property
    def size(self) -> int:
        return self.components

    @property
    def shared(self) -> tuple[str, ...]:
        return ("proportions",)

    def sample(self, truncation: int) -> Array:
        import numpyro
        import numpyro.distributions as dist

        prior = dist.Dirichlet(self.concentration * jnp.ones(truncation))
        return jnp.log(numpyro.sample("proportions", prior))

    def factors(self, truncation: int) -> Factors:
        return {"proportions": factors.Dirichlet(self.concentration * jnp.ones(truncation))}

    def update(self, site: str, q: Factors, statistics: Array) -> Any:
        return factors.Dirichlet(self.concentration + statistics)

    def expected_log_weights(self, q: Factors) -> Array:
        return q["proportions"].mean_log


def break_sticks(log_taken: Array, log_left: Array) -> Array:
    """Log weights from log π_k and log(1 − π_k), or from their expectations."""
    return log_taken + jnp.pad(jnp.cumsum(log_left[:-1]), (1, 0))


def counts_after(counts: Array) -> Array:
    """Σ_{j>k} N_j for each k."""
    return jnp.pad(jnp.cumsum(counts[:0:-1])[::-1], (0, 1))
