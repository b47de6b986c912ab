"""A model as the methods that work on values see it: its sites, its prior and its likelihood."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import distributions as dist
from numpyro import handlers
from numpyro.primitives import Messenger

from ..model.conjugacy import is_conjugate
from ..model.model import Model, Rows
from .data import Data
from .lapack import unbatched

Values = dict[str, Array]
"""A value for each of some sample sites."""


class Site(NamedTuple):
    """The class of a site's prior, and the shape of its value."""

    family: type
    shape: tuple[int, ...]


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Constant:
    """Rows that compiled programs hold as constants, and are told apart by."""

    rows: Rows = field(compare=False)
    digest: tuple


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Target:
    """A `Model` or `Program` with K components. It is a pytree, so it can be passed into `jit`."""

    model: Any
    constant: _Constant
    truncation: int = field(metadata={"static": True})

    @classmethod
    def of(cls, model: Any, data: Data, truncation: int) -> "Target":
        if isinstance(model, Model):
            vectors, *further = (np.zeros((1, *array.shape[1:])) for array in data.rows)
            rows = (vectors, *(blank + np.nan for blank in further))
        else:
            rows = (np.array(data.rows[0], float, order="C"),)
        digest = tuple((array.shape, hashlib.sha256(array.data).digest()) for array in rows)
        return cls(model, _Constant(rows, digest), truncation)

    @property
    def reference(self) -> Rows:
        """The rows that the priors are declared with.

        A function gets all of X as a NumPy array, so priors that it scales to X never depend on a
        minibatch. A `Model` is already scaled, and gets one blank row.
        """
        return self.constant.rows

    def sample_prior(self) -> Values:
        """Declare every site but the observed mixture, and return the latent values."""
        with handlers.block(hide_fn=_is_likelihood), handlers.trace() as trace:
            self.model.marginal(self.reference, self.truncation)
        return {name: site["value"] for name, site in trace.items() if _is_latent(site)}

    def priors(self, values: Values | None = None) -> dict[str, dist.Distribution]:
        """Each latent site's distribution, given values of its parents or else a draw of them."""
        seeded = handlers.substitute(handlers.seed(self.sample_prior, 0), data=values or {})
        with handlers.block():
            trace = handlers.trace(seeded).get_trace()
        return {name: site["fn"] for name, site in trace.items() if _is_latent(site)}

    @cached_property
    def sites(self) -> dict[str, Site]:
        """What is known of each latent site without computing anything."""
        found = {}

        def record(target: Target) -> None:
            for name, prior in target.priors().items():
                found[name] = Site(type(bare(prior)), prior.shape())

        jax.eval_shape(record, self)
        for rank, name in enumerate(("weights", "means", "covariances")):
            shape = (self.truncation, *(self.dimensions,) * rank)
            if name in found and found[name].shape != shape:
                raise ValueError(
                    f"the site {name!r} has shape {found[name].shape}, but results use that name "
                    f"for the mixture's {name}, of shape {shape}; rename the site"
                )
        return found

    @cached_property
    def conjugate(self) -> bool:
        """Whether every site has an exact update."""
        return is_conjugate(self.model)

    @property
    def dimensions(self) -> int:
        return self.reference[0].shape[1]

    def mixture(self, values: Values) -> tuple[Array, dist.Distribution]:
        """The K log weights, and the distribution of a vector in each component."""
        if not isinstance(self.model, Model):
            found = self.model.mixture(values, self.reference, self.truncation)
            own = hasattr(found, "log_weights")
            logs = found.log_weights if own else jnp.log(found.mixing_distribution.probs)
            if logs.shape != (self.truncation,):
                raise ValueError(
                    f"{self.model} has weights of shape {logs.shape} for a truncation of "
                    f"{self.truncation}; use its second argument, or pass truncation={logs.size}"
                )
            return logs, found.component_distribution
        with handlers.block(), handlers.substitute(data=values):
            log_weights = self.model.weights.sample(self.truncation)
            likelihood = self.model.components.sample(self.truncation)
        return log_weights, likelihood(jnp.arange(self.truncation))

    @unbatched
    def log_joint(self, values: Values, rows: Rows) -> Array:
        """log p(row i, z_i = k | the sites' values), of shape (n, K)."""
        if isinstance(self.model, Model):
            return self.model.log_joint(values, rows, self.truncation)
        log_weights, components = self.mixture(values)
        return log_weights + components.log_prob(rows[0][:, None])


class Unconstrained(Messenger):
    """Set sites from unconstrained coordinates, scoring them by their density in those."""

    def __init__(self, free: Values):
        self.free = free
        super().__init__()

    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] != "sample" or msg["name"] not in self.free:
            return
        prior, free = msg["fn"], self.free[msg["name"]]
        transform = dist.biject_to(prior.support)
        value = transform(free)
        if isinstance(beta := bare(prior), dist.Beta):
            # At a small concentration π rounds to 1, and log(1 − π) must come from the logit.
            a, b = beta.concentration1, beta.concentration0
            kernel = a * jax.nn.log_sigmoid(free) + b * jax.nn.log_sigmoid(-free)
            log_density = (kernel - jax.scipy.special.betaln(a, b)).sum()
        else:
            jacobian = transform.log_abs_det_jacobian(free, value)
            log_density = prior.log_prob(value).sum() + jacobian.sum()
        msg.update(value=value, fn=dist.Delta(value, log_density, value.ndim), cond_indep_stack=[])
        msg.update(is_observed=True, unconstrained=True)


def sample_values(target: Target, free: Values) -> Values:
    """Declare the prior with some sites set from unconstrained coordinates; return all values."""
    with Unconstrained(free):
        return target.sample_prior()


def constrain(target: Target, free: Values, fixed: Values | None = None) -> Values:
    """The sites' values for unconstrained coordinates, beside the ``fixed`` values of the rest."""
    with handlers.block(), handlers.substitute(data=fixed or {}):
        return sample_values(target, free)


@jax.jit
def unconstrain(target: Target, draws: Values) -> Values:
    """The inverse of `constrain`, for a leading axis of draws."""

    def one(values: Values) -> Values:
        priors = target.priors(values)
        return {name: dist.biject_to(priors[name].support).inv(values[name]) for name in priors}

    return jax.lax.map(unbatched(one), draws)


@jax.jit
def draw_prior(target: Target, keys: Array) -> Values:
    """A draw of every latent site for each key."""

    def one(key: Array) -> Values:
        with handlers.block(), handlers.seed(rng_seed=key):
            return target.sample_prior()

    return jax.lax.map(unbatched(one), keys)


def centre_and_spread(free: Values) -> tuple[dict[str, Any], dict[str, Any]]:
    """The median of each coordinate's draws, and a spread that heavy tails do not inflate."""
    centres, spreads = {}, {}
    for name, draws in free.items():
        low, centres[name], high = np.quantile(np.asarray(draws), [0.16, 0.5, 0.84], axis=0)
        spreads[name] = np.where(high > low, (high - low) / 2, 1)
    return centres, spreads


def bare(distribution: Any) -> Any:
    """A distribution without the wrappers that plates, ``to_event`` and our blocks add."""
    while not isinstance(distribution, dist.TransformedDistribution):
        inner = getattr(distribution, "base_dist", getattr(distribution, "base", None))
        if inner is None:
            break
        distribution = inner
    return distribution


def _is_latent(site: dict[str, Any]) -> bool:
    return site["type"] == "sample" and (not site["is_observed"] or "unconstrained" in site)


def _is_likelihood(site: dict[str, Any]) -> bool:
    observed = site["type"] == "sample" and not _is_latent(site)
    return observed and (site["name"] == "x" or hasattr(bare(site["fn"]), "component_log_probs"))
