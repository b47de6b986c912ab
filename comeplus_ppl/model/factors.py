"""The distributions that q is made of, with the expectations and divergences that updates need.

A factor is a tuple of arrays. ``draw`` and ``at`` turn it into a `Point`, which answers the same
expectations for one known value. An update written against expectations is therefore a CAVI step
when it is given factors, and a Gibbs conditional when it is given points.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import digamma, gammaln

from .linalg import inverse_from_tril, log_det

if TYPE_CHECKING:
    from numpyro.distributions import Distribution

Factors = dict[str, Any]
"""q: a factor, or a `Point`, for each sample site."""


class Point(NamedTuple):
    """A site's known value, with the expectations that its factor offers."""

    value: Array
    mean: Array
    mean_log: Array | None = None
    mean_log1m: Array | None = None
    mean_log_det: Array | None = None
    variance: float = 0.0
    covariance: float = 0.0
    inverse_excess: float = 1.0

    def kl(self, prior: Any) -> Array:
        """0: a site that is given is no part of the bound."""
        return jnp.zeros(self.value.shape[:1])


class Dirichlet(NamedTuple):
    """Dirichlet(concentration) over the last axis."""

    concentration: Array

    @property
    def mean(self) -> Array:
        return self.concentration / self.concentration.sum(-1, keepdims=True)

    @property
    def mean_log(self) -> Array:
        return digamma(self.concentration) - digamma(self.concentration.sum(-1, keepdims=True))

    def kl(self, prior: "Dirichlet") -> Array:
        gap = self.concentration - prior.concentration
        return prior.log_normaliser() - self.log_normaliser() + (gap * self.mean_log).sum(-1)

    def log_normaliser(self) -> Array:
        return gammaln(self.concentration).sum(-1) - gammaln(self.concentration.sum(-1))

    def draw(self, key: Array) -> Point:
        logs = jax.nn.log_softmax(jax.random.loggamma(key, self.concentration))
        return Point(jnp.exp(logs), jnp.exp(logs), mean_log=logs)

    def at(self, value: Array) -> Point:
        return Point(value, value, mean_log=jnp.log(value))

    def distribution(self) -> "Distribution":
        from numpyro import distributions as dist

        return dist.Dirichlet(self.concentration)


class Beta(NamedTuple):
    """Beta(a, b), the Dirichlet over (π, 1 − π). ``mean_log1m`` is E log(1 − π)."""

    a: Array
    b: Array

    @property
    def pair(self) -> Dirichlet:
        return Dirichlet(jnp.stack([self.a, self.b], -1))

    @property
    def mean(self) -> Array:
        return self.pair.mean[..., 0]

    @property
    def mean_log(self) -> Array:
        return self.pair.mean_log[..., 0]

    @property
    def mean_log1m(self) -> Array:
        return self.pair.mean_log[..., 1]

    def kl(self, prior: "Beta") -> Array:
        return self.pair.kl(prior.pair)

    def draw(self, key: Array) -> Point:
        """Draws in log space, so log(1 − π) stays finite where π rounds to 1."""
        log, log1m = jnp.moveaxis(jnp.asarray(self.pair.draw(key).mean_log), -1, 0)
        return Point(jnp.exp(log), jnp.exp(log), log, log1m)

    def at(self, value: Array) -> Point:
        return Point(value, value, jnp.log(value), jnp.log1p(-value))

    def distribution(self) -> "Distribution":
        from numpyro import distributions as dist

        return dist.Beta(self.a, self.b)


class Gamma(NamedTuple):
    """Gamma(concentration, rate)."""

    concentration: Array
    rate: Array

    @property
    def mean(self) -> Array:
        return self.concentration / self.rate

    @property
    def mean_log(self) -> Array:
        return digamma(self.concentration) - jnp.log(self.rate)

    @property
    def inverse_excess(self) -> Array:
        """E[1/x] E[x], capped where E[1/x] grows without bound."""
        return self.concentration / jnp.maximum(self.concentration - 1, 0.5)

    def kl(self, prior: "Gamma") -> Array:
        gap = self.concentration - prior.concentration
        linear = gap * self.mean_log - (self.rate - prior.rate) * self.mean
        return prior.log_normaliser() - self.log_normaliser() + linear

    def log_normaliser(self) -> Array:
        return gammaln(self.concentration) - self.concentration * jnp.log(self.rate)

    def draw(self, key: Array) -> Point:
        return self.at(jax.random.gamma(key, self.concentration) / self.rate)

    def at(self, value: Array) -> Point:
        return Point(value, value, mean_log=jnp.log(value))

    def distribution(self) -> "Distribution":
        from numpyro import distributions as dist

        return dist.Gamma(self.concentration, self.rate)


class Normal(NamedTuple):
    """Independent Normal(mean, variance) entries."""

    mean: Array
    variance: Array

    def kl(self, prior: "Normal") -> Array:
        ratio = self.variance / prior.variance
        return (ratio - 1 - jnp.log(ratio) + (self.mean - prior.mean) ** 2 / prior.variance) / 2

    def draw(self, key: Array) -> Point:
        noise = jax.random.normal(key, self.mean.shape)
        return self.at(self.mean + jnp.sqrt(self.variance) * noise)

    def at(self, value: Array) -> Point:
        return Point(value, value)

    def distribution(self) -> "Distribution":
        from numpyro import distributions as dist

        return dist.Normal(self.mean, jnp.sqrt(self.variance))


class MultivariateNormal(NamedTuple):
    """N(mean, L Lᵀ), with mean (..., D) and L = scale_tril (..., D, D)."""

    mean: Array
    scale_tril: Array

    @property
    def covariance(self) -> Array:
        return self.scale_tril @ self.scale_tril.mT

    def kl(self, prior: "MultivariateNormal") -> Array:
        shift = self.mean - prior.mean
        distance = (shift * jnp.matvec(inverse_from_tril(prior.scale_tril), shift)).sum(-1)
        return _scale_divergence(self.scale_tril, prior.scale_tril) + distance / 2

    def draw(self, key: Array) -> Point:
        noise = jax.random.normal(key, self.mean.shape)
        return self.at(self.mean + jnp.matvec(self.scale_tril, noise))

    def at(self, value: Array) -> Point:
        return Point(value, value)

    def distribution(self) -> "Distribution":
        from numpyro import distributions as dist

        return dist.MultivariateNormal(self.mean, scale_tril=self.scale_tril)


class UnitNormal(NamedTuple):
    """N(mean, I): the paper's q(ψ), whose covariance is not learned."""

    mean: Array

    @property
    def full(self) -> MultivariateNormal:
        size = self.mean.shape[-1]
        identities = jnp.broadcast_to(jnp.eye(size), (*self.mean.shape, size))
        return MultivariateNormal(self.mean, identities)

    @property
    def covariance(self) -> Array:
        return self.full.scale_tril

    def kl(self, prior: MultivariateNormal) -> Array:
        return self.full.kl(prior)

    def draw(self, key: Array) -> Point:
        return self.full.draw(key)

    def at(self, value: Array) -> Point:
        return self.full.at(value)

    def distribution(self) -> "Distribution":
        return self.full.distribution()


class Wishart(NamedTuple):
    """Λ ~ Wishart(dof, L Lᵀ), with L = scale_tril. The site holds the Cholesky factor of Λ."""

    dof: Array
    scale_tril: Array

    @property
    def halves(self) -> Array:
        """(dof − d) / 2 for d = 0 … D − 1: the Gamma shapes of Bartlett's decomposition."""
        return (self.dof[..., None] - jnp.arange(self.scale_tril.shape[-1])) / 2

    @property
    def mean(self) -> Array:
        return self.dof[..., None, None] * (self.scale_tril @ self.scale_tril.mT)

    @property
    def mean_log_det(self) -> Array:
        return (digamma(self.halves) + jnp.log(2)).sum(-1) + log_det(self.scale_tril)

    @property
    def inverse_excess(self) -> Array:
        """The factor by which E[Λ⁻¹] exceeds (E Λ)⁻¹, capped where it grows without bound."""
        dof = self.dof[..., None, None]
        return dof / jnp.maximum(dof - self.scale_tril.shape[-1] - 1, 1)

    def kl(self, prior: "Wishart") -> Array:
        shapes = gammaln(prior.halves) - gammaln(self.halves)
        shapes += (self.halves - prior.halves) * digamma(self.halves)
        log_ratio = log_det(self.scale_tril) - log_det(prior.scale_tril)
        scales = self.dof * _scale_divergence(self.scale_tril, prior.scale_tril)
        return shapes.sum(-1) + scales + (self.dof - prior.dof) * log_ratio / 2

    def draw(self, key: Array) -> Point:
        first, second = jax.random.split(key)
        diagonal = jnp.sqrt(2 * jax.random.gamma(first, self.halves))
        below = jnp.tril(jax.random.normal(second, self.scale_tril.shape), -1)
        bartlett = below + diagonal[..., None] * jnp.eye(below.shape[-1])
        return self.at(self.scale_tril @ bartlett)

    def at(self, value: Array) -> Point:
        return Point(value, value @ value.mT, mean_log_det=log_det(value))

    def distribution(self) -> "Distribution":
        from .distributions import WishartCholesky

        return WishartCholesky(self.dof, scale_tril=self.scale_tril)


class Empirical(NamedTuple):
    """Draws along the last axis, for a site that has no factor of its own."""

    values: Array

    @property
    def mean(self) -> Array:
        return self.values.mean(-1)

    def draw(self, key: Array) -> Point:
        value = jax.random.choice(key, self.values, axis=-1)
        return Point(value, value)


def draw_points(q: Factors, key: Array) -> Factors:
    """A draw from each factor."""
    parts = zip(q.items(), jax.random.split(key, len(q)), strict=True)
    return {site: factor.draw(part) for (site, factor), part in parts}


def gathered(q: Factors, components: Any, shared: Collection[str]) -> Factors:
    """The shared factors or points, and the others for the given components."""
    own = {site: factor for site, factor in q.items() if site not in shared}
    return q | jax.tree.map(lambda leaf: leaf[components] if jnp.ndim(leaf) else leaf, own)


def repeat(factor: Any, count: int) -> Any:
    """``count`` copies of a factor, along a new first axis."""
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, *jnp.shape(leaf))), factor)


def _scale_divergence(tril: Array, prior_tril: Array) -> Array:
    """KL(N(0, L Lᵀ) ‖ N(0, L₀ L₀ᵀ))."""
    trace = (inverse_from_tril(prior_tril) * (tril @ tril.mT)).sum((-2, -1))
    return (trace - tril.shape[-1] - log_det(tril) + log_det(prior_tril)) / 2
