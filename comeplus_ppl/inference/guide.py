"""The pair of NumPyro programs that SVI optimises: the declared model and its guide.

Four things keep the gradients unbiased and quiet:

- The assignments are summed by hand, never sampled. In a conjugate model q(z_i) is a factor of its
  own, held at its optimum, so the bound is the one that CAVI climbs. Otherwise z is summed out.
- Conjugate weights enter by their analytic terms, since Beta draws round to 1 at a small ρ.
- log q is scored with its parameters held fixed, which drops a term of zero mean ("sticking the
  landing", Roeder, Wu and Duvenaud, 2017).
- A minibatch is an argument, so the model and the guide see the same rows.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.infer import Trace_ELBO
from numpyro.infer.util import log_density

from ..model.blocks import Weights
from ..model.conjugacy import latent_sites
from ..model.factors import Factors
from ..model.model import Model, Rows
from .lapack import unbatched
from .offsets import shift
from .target import Target, Values, constrain, sample_values
from .updates import expected_log_joint, natural_parameters


class Guide(NamedTuple):
    """q over the global sites."""

    declared: Factors
    """The blocks' own factors."""
    automatic: Factors
    """For every other site, a `Normal` over its unconstrained coordinates."""

    def shifted(self, offsets: "Guide") -> "Guide":
        pairs = zip(self, offsets, strict=True)
        return Guide(*({site: shift(q[site], by[site]) for site in q} for q, by in pairs))


class Batch(NamedTuple):
    """The rows of one step."""

    rows: Rows
    scale: Any = 1.0
    """N over the number of rows."""
    labels: Any = -1
    """Assignments to hold the rows to, or −1 to infer them."""


class Loss(Trace_ELBO):
    """NumPyro's estimate of −ELBO, safe on every supported jaxlib."""

    def loss_with_mutable_state(self, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        return unbatched(super().loss_with_mutable_state)(*args, **options)


class KnownWeights(Weights):
    """Log weights that are given, and not drawn."""

    log_weights: Array

    def sample(self, truncation: int) -> Array:
        return self.log_weights


def guide(target: Target, anchor: Guide, batch: Batch, conjugate: bool) -> None:
    """The model's own guide, and an automatic factor for each site that it lacks."""
    q = current(anchor)
    analytic = _analytic_sites(target, q)
    sampled = {site: factor for site, factor in q.declared.items() if site not in analytic}

    def sample(declared: Factors, automatic: Factors) -> None:
        if declared:
            target.model.guide(declared)
        for site, factor in automatic.items():
            numpyro.sample(f"{site}_free", factor.distribution().to_event())

    seeded = handlers.seed(sample, numpyro.prng_key())
    with handlers.block():
        trace = handlers.trace(seeded).get_trace(sampled, q.automatic)
    values = {name: site["value"] for name, site in trace.items() if site["type"] == "sample"}
    handlers.substitute(sample, data=values)(*jax.lax.stop_gradient((sampled, q.automatic)))


def model(target: Target, anchor: Guide, batch: Batch, conjugate: bool) -> None:
    """The declared model, with the terms of the assignments summed over k."""
    q, declared = current(anchor), target.model
    if _analytic_sites(target, q):
        divergences = declared.weights.kl(q.declared, target.truncation).values()
        numpyro.factor("weights_divergence", -sum(kl.sum() for kl in divergences))
        weights = KnownWeights(declared.weights.expected_log_weights(q.declared))
        target = replace(target, model=declared.replace(weights=weights))
    log_joint = target.log_joint(sample_values(target, sample_free(q)), batch.rows)
    if conjugate:
        parameters = natural_parameters(declared, jax.lax.stop_gradient(q.declared))
        log_shares = jax.nn.log_softmax(expected_log_joint(declared, parameters, batch.rows))
        terms = (jnp.exp(log_shares) * (log_joint - log_shares)).sum(1)
    else:
        labels = jnp.asarray(batch.labels)[..., None]
        allowed = (labels < 0) | (labels == jnp.arange(target.truncation))
        terms = jax.nn.logsumexp(jnp.where(allowed, log_joint, -jnp.inf), 1)
    numpyro.factor("assignments_and_rows", batch.scale * terms.sum())


def current(anchor: Guide) -> Guide:
    """q at the offsets that SVI optimises."""
    return anchor.shifted(numpyro.param("_guide_offsets", jax.tree.map(jnp.zeros_like, anchor)))


def sample_free(q: Guide) -> Values:
    """Flat sites for the guide to fill; `sample_values` supplies their density."""
    return {
        site: numpyro.sample(f"{site}_free", dist.Normal(factor.mean).to_event().mask(False))
        for site, factor in q.automatic.items()
    }


def _analytic_sites(target: Target, q: Guide) -> set[str]:
    """The sites of the weights, if all their terms have a closed form."""
    if not isinstance(target.model, Model):
        return set()
    weights = target.model.weights
    with handlers.block():
        sites = set(latent_sites(partial(weights.sample, target.truncation)))
    closed = type(weights).expected_log_weights is not Weights.expected_log_weights
    return sites if closed and sites <= set(q.declared) else set()


@jax.jit
def draw_guide(target: Target, q: Guide, keys: Array) -> tuple[Values, Array]:
    """For each key, a draw of the sites from q, and its log p(sites) − log q(sites)."""

    def one(key: Array) -> tuple[Values, Array]:
        families = {site: f.distribution() for site, f in (q.declared | q.automatic).items()}
        parts = zip(families.items(), jax.random.split(key, len(families)), strict=True)
        drawn = {site: family.sample(part) for (site, family), part in parts}
        log_q = sum(families[site].log_prob(value).sum() for site, value in drawn.items())
        free = {site: drawn.pop(site) for site in q.automatic}
        log_p, _ = log_density(sample_values, (target, free), {}, drawn)
        return constrain(target, free, drawn), log_p - log_q

    return jax.lax.map(unbatched(one), keys)
