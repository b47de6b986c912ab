"""Test a model's exact updates against its NumPyro definition."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..model.conjugacy import require_conjugate
from ..model.factors import Beta, Factors
from ..model.model import Model, Rows
from .lapack import unbatched
from .precision import in_float64
from .updates import collect, elbo, expected_log_joint, natural_parameters, prior, update_all

POINTS, DRAWS, STARTS, SWEEPS = 60, 2000, 4, 30

STANDARD_ERRORS = 5.5
"""The largest accepted gap between an exact figure and its Monte Carlo estimate."""

ROUNDING = 1e-6


@in_float64
def check_mixture(
    model: Model, vectors: np.ndarray, truncation: int, rng: np.random.Generator
) -> dict[str, float]:
    """Check a model that is scaled to the vectors, on a few of them."""
    picked = rng.permutation(len(vectors))[:POINTS]
    rows = tuple(array[picked] for array in model.rows(vectors))
    require_conjugate(model, rows, truncation, "check")
    starts = rng.normal(size=(STARTS, len(picked), truncation))
    gradients, bounds, q = jax.device_get(_ascend(model, prior(model, truncation), rows, starts))
    q = disturbed(q, rng) | {"assignments": starts[0]}
    return verdict(gradients, bounds, *jax.device_get(_both(model, q, rows, keys_from(rng))))


def keys_from(rng: np.random.Generator) -> Array:
    return jax.random.split(jax.random.key(rng.integers(2**31)), DRAWS)


def verdict(gradients: dict[str, Any], bounds: Any, exact: Any, drawn: Any) -> dict[str, float]:
    """The worst figures, or an AssertionError.

    Args:
        gradients: What each site's update left.
        bounds: (runs, sweeps) ELBOs.
        exact, drawn: The ELBO and its gradient, in closed form and in NumPyro's draws.
    """

    def gap(truth: np.ndarray, draws: np.ndarray) -> float:
        error = draws.std(0) / DRAWS**0.5 + ROUNDING
        return float(np.max(np.abs(draws.mean(0) - truth) / error))

    fall, (value, gaps) = np.max(-np.diff(bounds), initial=0), jax.tree.map(gap, exact, drawn)
    slopes = {site: float(np.max(jax.tree.leaves(own))) for site, own in gaps.items()}
    failures = [
        f"the update of {site!r} leaves a gradient of {size:.2g}"
        for site, size in gradients.items()
        if not size < ROUNDING
    ]
    if not fall < ROUNDING:
        failures.append(f"the ELBO fell by {fall:.2g} in a sweep")
    failures += [
        f"the closed-form ELBO's {what} is {gap:.3g} standard errors from NumPyro's"
        for what, gap in [("value", value), *((f"gradient in {s!r}", g) for s, g in slopes.items())]
        if not gap < STANDARD_ERRORS
    ]
    if failures:
        raise AssertionError("\n".join(failures))
    return {
        "passed": True,
        "gradient after an update": float(max(gradients.values())),
        "fall of the ELBO": float(fall),
        "value against NumPyro, in standard errors": value,
        "gradient against NumPyro, in standard errors": max(slopes.values()),
    }


def _closed_form(model: Model, rows: Rows, q: Factors) -> Array:
    """The ELBO, where ``q["assignments"]`` holds the logits of ξ."""
    return elbo(model, q, collect(model, jax.nn.softmax(q["assignments"]), rows))


def _relative(gradient: Any, q: Any) -> Any:
    """Gradients for relative changes, which have no units and ignore a triangle's fixed zeros."""
    return jax.tree.map(jnp.multiply, gradient, q)


def left_over(gradient: Any, factor: Any) -> Array:
    """The size of the gradient that an update leaves."""
    return _largest(_relative(gradient, factor))


def _largest(tree: Any) -> Array:
    return jnp.max(jnp.stack([jnp.abs(leaf).max() for leaf in jax.tree.leaves(tree)]))


@jax.jit
def _ascend(model: Model, q: Factors, rows: Rows, starts: Array) -> tuple[dict, Array, Factors]:
    """The gradient that each update leaves, the ELBO of runs from each start, and a typical q."""

    def update(q: Factors, logits: Array) -> tuple[Factors, Array]:
        statistics = collect(model, jax.nn.softmax(logits), rows)
        q = update_all(model, q, statistics)
        return q, elbo(model, q, statistics)

    def sweep(state: tuple[Factors, Array], _: None) -> tuple[tuple[Factors, Array], Array]:
        q, bound = update(*state)
        return (q, expected_log_joint(model, natural_parameters(model, q), rows)), bound

    bounds = jax.lax.map(lambda start: jax.lax.scan(sweep, (q, start), length=SWEEPS)[1], starts)

    statistics = collect(model, jax.nn.softmax(starts[0]), rows)
    gradients = {}
    for block, sums in zip(model.blocks, statistics.by_block, strict=True):
        for site in block.factors(starts.shape[2]):
            q = q | {site: block.restrict(site, block.update(site, q, sums))}
            slope = jax.grad(lambda f, q=q, s=site: elbo(model, q | {s: f}, statistics))(q[site])
            gradients[site] = left_over(slope, q[site])
    logits = expected_log_joint(model, natural_parameters(model, q), rows)
    slope = jax.grad(lambda x: _closed_form(model, rows, q | {"assignments": x}))(logits)
    return gradients | {"assignments": _largest(slope)}, bounds, q


def disturbed(q: Factors, rng: np.random.Generator) -> Factors:
    """q away from its optimum, and with Betas whose draws do not round to 0 or 1."""
    q = jax.tree.map(lambda leaf: leaf * rng.uniform(1, 1.1, np.shape(leaf)), q)
    return {site: Beta(f.a + 3, f.b + 3) if isinstance(f, Beta) else f for site, f in q.items()}


@jax.jit
def _both(model: Model, q: Factors, rows: Rows, keys: Array) -> tuple[Any, Any]:
    from numpyro import infer

    def estimate(q: Factors, key: Array) -> Array:
        factors = {site: factor for site, factor in q.items() if site != "assignments"}
        guide = partial(model.guide, factors, q["assignments"])
        definition = partial(model, rows, q["assignments"].shape[1])
        return -infer.TraceEnum_ELBO(max_plate_nesting=1).loss(key, {}, definition, guide)

    return compared(partial(_closed_form, model, rows), estimate, q, keys)


def compared(closed_form: Any, estimate: Any, q: Factors, keys: Array) -> tuple[Any, Any]:
    """The value and the gradient at q of the closed form, and of the estimate for each key."""

    def evaluate(function: Any, *arguments: Any) -> tuple[Array, Factors]:
        value, gradient = jax.value_and_grad(function)(q, *arguments)
        return value, _relative(gradient, q)

    return evaluate(closed_form), jax.lax.map(unbatched(partial(evaluate, estimate)), keys)
