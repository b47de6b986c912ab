"""Gaussian components with a diagonal covariance."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from .blocks import Likelihood
from .factors import Factors, Gamma, Normal
from .gaussian import LOG_2PI, ROUNDOFF, GaussianPriors, log_student
from .scales import LocalScales


class DiagonalGaussian(GaussianPriors):
    """Gaussian components with independent columns. Features are 1, y and y² for each column."""

    def scaled_to(self, rows: Any) -> Self:
        scaled, dof = super().scaled_to(rows), 4.0 if self.dof is None else self.dof * 1.0
        return scaled.replace(variance=scaled.variance * np.ones(rows.shape[1]), dof=dof)

    def within(self, local: LocalScales) -> Any:
        return local.variances

    @property
    def sites(self) -> tuple[str, str]:
        """The names of the sites of the means and of the precisions."""
        return "means", "precisions"

    def priors(self) -> list[str]:
        return [
            f"{self.sites[0]} ~ Normal(centre, spread)",
            f"{self.sites[1]} ~ Gamma(dof / 2, dof * variance / 2)",
        ]

    def sample(self, truncation: int) -> Likelihood:
        import numpyro
        import numpyro.distributions as dist

        from .distributions import Penalised, columns

        with numpyro.plate("components", truncation):
            means = numpyro.sample(
                self.sites[0], dist.Normal(self.centre, self.spread**0.5).to_event(1)
            )
            precisions = numpyro.sample(
                self.sites[1], dist.Gamma(self.dof / 2, self.dof * self.variance / 2).to_event(1)
            )
        blur = self.resolution * precisions / 2
        return lambda z: columns(Penalised(dist.Normal(means[z], precisions[z] ** -0.5), blur[z]))

    def factors(self, truncation: int) -> Factors:
        ones = jnp.ones((truncation, len(self.centre)))
        return {
            self.sites[0]: Normal(self.centre * ones, self.spread * ones),
            self.sites[1]: Gamma(self.dof / 2 * ones, self.dof * self.variance / 2 * ones),
        }

    def update(self, site: str, q: Factors, statistics: Array) -> Any:
        counts, sums, squares = jnp.split(statistics, 3, axis=1)
        means, precisions = (q[name] for name in self.sites)
        if site == self.sites[0]:
            variance = 1 / (1 / self.spread + counts * precisions.mean)
            return Normal(self.centre + variance * precisions.mean * sums, variance)
        cross = sums * (means.mean - self.centre)
        scatter = (1 + ROUNDOFF) * squares - 2 * cross + counts * self.blurred_square(means)
        return Gamma((self.dof + counts) / 2, (self.dof * self.variance + scatter) / 2)

    def blurred_square(self, means: Any) -> Array:
        """E[(ψ_k − centre)²] + ε."""
        return (means.mean - self.centre) ** 2 + means.variance + self.resolution

    def features(self, rows: Array) -> Array:
        known = ~jnp.isnan(rows)
        centred = jnp.where(known, rows - jnp.asarray(self.centre, rows.dtype), 0)
        return jnp.concatenate([known.astype(rows.dtype), centred, centred**2], 1)

    def coefficients(self, q: Factors, truncation: int) -> Array:
        means, precisions = (q[name] for name in self.sites)
        distance = precisions.mean * self.blurred_square(means)
        constant = (precisions.mean_log - LOG_2PI - distance) / 2
        linear = precisions.mean * (means.mean - self.centre)
        return jnp.concatenate([constant, linear, -precisions.mean / 2], 1)

    def log_predictive(self, q: Factors, rows: Array) -> Array:
        """Student's t in each column, with the mean's variance added."""
        means, precisions = (q[name] for name in self.sites)
        scales = 1 / precisions.mean + means.variance
        distances = (rows[:, None] - means.mean) ** 2 / scales
        penalties = (jnp.log(scales) + self.resolution * precisions.mean) / 2
        return (log_student(distances, 2 * precisions.concentration, 1) - penalties).sum(2)

    def describe(self, q: Factors) -> dict[str, Array]:
        means, precisions = q[self.sites[0]].mean, q[self.sites[1]]
        variances = precisions.inverse_excess / precisions.mean
        return {"means": means, "covariances": jnp.eye(means.shape[1]) * variances[:, None]}
