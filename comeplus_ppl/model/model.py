"""The mixture model and its guide, in NumPyro. They are the definition of everything else."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .blocks import Block, Components, Likelihood, Observation, Weights
from .factors import Factors, Point
from .gaussian import Gaussian
from .scales import SAMPLE, sample_rows
from .weights import StickBreaking

Rows = tuple[Any, ...]
"""Some rows of the vectors, then the same rows of each observation."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Model:
    """A mixture: a prior on the weights, a component family, and further observations.

    The default is ComE+ with a free covariance in q(ψ) and priors scaled to the data.
    """

    weights: Weights = field(default_factory=StickBreaking)
    components: Components = field(default_factory=Gaussian)
    observations: tuple[Observation, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.observations, Observation):
            object.__setattr__(self, "observations", (self.observations,))

    def __call__(self, rows: Rows, truncation: int) -> None:
        """The generative process, as a NumPyro model."""
        import numpyro
        import numpyro.distributions as dist

        log_weights = self.weights.sample(truncation)
        likelihoods = self._sample_likelihoods(truncation)
        with numpyro.plate("points", len(rows[0])):
            z = numpyro.sample("assignments", dist.Categorical(logits=log_weights))
            # Categorical renormalises; the mass beyond the truncation is not ours to hand out.
            numpyro.factor("within_truncation", jax.nn.logsumexp(log_weights))
            for name, likelihood, observed in zip(self.names, likelihoods, rows, strict=True):
                numpyro.sample(name, likelihood(z), obs=observed)

    def guide(self, q: Factors, logits: Array | None = None) -> None:
        """The mean-field guide: each block's factors and, given logits (N, K), q(z_i) = ξ_i."""
        import numpyro
        import numpyro.distributions as dist

        for site, factor in q.items():
            family, shared = factor.distribution(), site in self.shared
            with nullcontext() if shared else numpyro.plate("components", family.batch_shape[0]):
                numpyro.sample(site, family.to_event(len(family.batch_shape) - (not shared)))
        if logits is not None:
            with numpyro.plate("points", len(logits)):
                assignments = dist.Categorical(logits=logits)
                numpyro.sample("assignments", assignments, infer={"enumerate": "parallel"})

    def marginal(self, rows: Rows, truncation: int) -> None:
        """The same NumPyro model with the assignments summed out."""
        import numpyro

        log_joint = self._sample_log_joint(rows, truncation)
        with numpyro.plate("points", len(rows[0])):
            numpyro.factor("x", jax.nn.logsumexp(log_joint, 1))

    def log_joint(self, values: dict[str, Array], rows: Rows, truncation: int) -> Array:
        """log p(row i, z_i = k | the sites' values), of shape (n, K), from the NumPyro sites."""
        from numpyro import handlers

        with handlers.block(), handlers.substitute(data=jax.tree.map(jnp.asarray, values)):
            return self._sample_log_joint(rows, truncation)

    def _sample_log_joint(self, rows: Rows, truncation: int) -> Array:
        log_joint = self.weights.sample(truncation)
        for likelihood, observed in zip(self._sample_likelihoods(truncation), rows, strict=False):
            log_joint += likelihood(jnp.arange(truncation)).log_prob(observed[:, None])
        return log_joint

    def _sample_likelihoods(self, truncation: int) -> list[Likelihood]:
        """Declare the sites of each of `likelihoods`. An observation may be missing."""
        from .distributions import MaybeMissing

        vectors, *further = (block.sample(truncation) for block in self.likelihoods)
        return [vectors, *(partial(lambda own, z: MaybeMissing(own(z)), own) for own in further)]

    @property
    def size(self) -> int | None:
        """K, if the mixture is finite."""
        return self.weights.size

    @property
    def likelihoods(self) -> tuple[Components, ...]:
        """The blocks that generate data, in the order of `Rows`."""
        return (self.components, *self.observations)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.weights, *self.likelihoods)

    @property
    def names(self) -> tuple[str, ...]:
        """The observed sites, in the order of `Rows`."""
        return ("x", *(block.name for block in self.observations))

    @property
    def shared(self) -> tuple[str, ...]:
        """The sites that have no axis of components."""
        return tuple(site for block in self.blocks for site in block.shared)

    def replace(self, **changes: Any) -> "Model":
        """A copy with some blocks changed."""
        return replace(self, **changes)

    def scaled_to(self, vectors: np.ndarray) -> "Model":
        """A copy in which every prior left open is set from the data."""
        kinds: list[tuple[str, type]] = [("weights", Weights), ("components", Components)]
        kinds += [("an observation", Observation)] * len(self.observations)
        for block, (role, kind) in zip(self.blocks, kinds, strict=True):
            if not isinstance(block, kind):
                raise ValueError(f"{role} is a {type(block).__name__}; give a cp.{kind.__name__}")
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"the observations {self.names[1:]} repeat a name; give each a name=")
        return self.replace(
            components=self.components.scaled_to(np.asarray(sample_rows(vectors, 10 * SAMPLE))),
            observations=tuple(block.scaled_to(block.values) for block in self.observations),
        )

    def rows(self, vectors: np.ndarray) -> Rows:
        """All the data of a model that is scaled to ``vectors``."""
        for block in self.observations:
            if len(block.values) != len(vectors):
                raise ValueError(
                    f"{block.name} has {len(block.values)} rows for {len(vectors)} points; "
                    "give one row a point, with NaN where a value is unknown"
                )
        return (vectors, *(np.asarray(block.values, dtype=float) for block in self.observations))

    def factors(self, truncation: int) -> Factors:
        """q at the prior."""
        return {
            site: block.restrict(site, factor)
            for block in self.blocks
            for site, factor in block.factors(truncation).items()
        }

    def describe(self, q: Factors) -> dict[str, Array]:
        """The expected ``weights``, ``means`` and ``covariances`` under factors or points."""
        own = {site: q[site] for site in self.weights.factors(1)}
        means = {site: f if isinstance(f, Point) else f.at(f.mean) for site, f in own.items()}
        weights = jax.nn.softmax(self.weights.expected_log_weights(q | means))
        return {"weights": weights, **self.components.describe(q)}

    def __repr__(self) -> str:
        lines = ["Mixture model"]
        for block in self.blocks:
            lines += [f"  {block!r}", *(f"    {prior}" for prior in block.priors())]
        return "\n".join(lines)
