"""NumPyro distributions that the blocks need and NumPyro lacks."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logsumexp
from numpyro import distributions as dist


class WishartCholesky(dist.WishartCholesky):
    """NumPyro's class has pathwise gradients but denies it, so ELBOs use noisy score functions."""

    has_rsample = True


class Penalised(dist.Distribution):
    """``base``, with ``penalty`` taken off its log density."""

    pytree_data_fields = ("base", "penalty")

    def __init__(self, base: dist.Distribution, penalty: Array):
        self.base, self.penalty = base, penalty
        super().__init__(base.batch_shape, base.event_shape)

    @property
    def support(self) -> Any:
        return self.base.support

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        return self.base.sample(key, sample_shape)

    def log_prob(self, value: Any) -> Array:  # type: ignore[override]
        return self.base.log_prob(value) - self.penalty


class MaybeMissing(dist.Distribution):
    """``base``, where a value that is all NaN is missing and has log density 0."""

    pytree_data_fields = ("base",)

    def __init__(self, base: dist.Distribution):
        self.base = base
        super().__init__(base.batch_shape, base.event_shape, validate_args=False)

    @property
    def support(self) -> Any:
        return dist.constraints.independent(dist.constraints.real, self.event_dim)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        return self.base.sample(key, sample_shape)

    def log_prob(self, value: Any) -> Array:  # type: ignore[override]
        event = tuple(range(-self.event_dim, 0))
        missing, support = jnp.isnan(value).all(event, keepdims=True), self.base.support
        filled = jnp.where(missing, support.feasible_like(value), value)
        filled = filled.astype(int) if support.is_discrete else filled
        return jnp.where(missing.squeeze(event), 0, self.base.log_prob(filled))


def columns(base: dist.Distribution) -> dist.Distribution:
    """A row of independent columns, along the last batch axis of ``base``. NaN is missing."""
    return dist.Independent(MaybeMissing(base), 1, validate_args=False)


class Mixture(dist.Distribution):
    """Σ_k exp(log_weights[k]) components[k], with the assignment summed out.

    Unlike NumPyro's ``MixtureSameFamily`` it does not renormalise the weights, which for a
    truncated stick-breaking prior sum to less than one.
    """

    pytree_data_fields = ("log_weights", "component_distribution")

    def __init__(self, log_weights: Array, components: dist.Distribution):
        self.log_weights, self.component_distribution = log_weights, components
        super().__init__((), components.event_shape)

    @property
    def support(self) -> Any:
        return self.component_distribution.support

    def component_log_probs(self, value: Array) -> Array:
        """log p(x, z = k) for rows (..., D), as (..., K)."""
        return self.log_weights + self.component_distribution.log_prob(value[..., None, :])

    def log_prob(self, value: Any) -> Array:  # type: ignore[override]
        return logsumexp(self.component_log_probs(value), -1)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        weights = dist.Categorical(logits=self.log_weights)
        return dist.MixtureSameFamily(weights, self.component_distribution).sample(
            key, sample_shape
        )
