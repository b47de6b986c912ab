"""`check`: test a model's exact updates against its NumPyro definition."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..model.conjugacy import require_conjugate
from ..model.factors import Beta, Factors
from ..model.model import Model, Rows
from ..model.program import as_model
from .data import as_vectors
from .lapack import unbatched
from .precision import in_float64
from .updates import collect, elbo, expected_log_joint, natural_parameters, prior, update_all

POINTS, DRAWS, STARTS, SWEEPS = 60, 2000, 4, 30

STANDARD_ERRORS = 5.5
"""The largest accepted gap between an exact figure and its Monte Carlo estimate."""

ROUNDING = 1e-6


@in_float64
def check(model: Any, X: Any = None, truncation: int = 3, seed: int = 0) -> dict[str, float]:
    """Check a conjugate model on a few rows of X, or on overlapping clusters in two dimensions.

    1. After each update, the ELBO's gradient in that factor is zero.
    2. The ELBO never falls over runs from several random starts.
    3. The closed-form ELBO equals NumPyro's estimate from the model and guide, in value and
       gradient.

    Returns:
        If all pass, the worst figure of each test.

    Raises:
        AssertionError: With a line for each failure, naming the site.
    """
    rng, model = np.random.default_rng(seed), as_model(model)
    if X is None:
        count = len(model.observations[0].values) if model.observations else POINTS
        X = rng.normal(size=(count, 2)) + rng.integers(2, size=(count, 2)) * 1.5
    vectors = np.asarray(as_vectors(X), dtype=float)
    model, truncation = model.scaled_to(vectors), model.size or truncation
    picked = rng.permutation(len(vectors))[:POINTS]
    rows = tuple(array[picked] for array in model.rows(vectors))
    require_conjugate(model, rows, truncation, "check")
    starts = rng.normal(size=(STARTS, len(picked), truncation))

    gradients, bounds, q = jax.device_get(_ascend(model, prior(model, truncation), rows, starts))
    fall = np.max(-np.diff(bounds), initial=0)
    value, slopes = _gaps_to_numpyro(model, _disturbed(q, rng), rows, starts[0], seed)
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
            gradients[site] = _largest(_relative(slope, q[site]))
    logits = expected_log_joint(model, natural_parameters(model, q), rows)
    slope = jax.grad(lambda x: _closed_form(model, rows, q | {"assignments": x}))(logits)
    return gradients | {"assignments": _largest(slope)}, bounds, q


def _disturbed(q: Factors, rng: np.random.Generator) -> Factors:
    """q away from its optimum, and with Betas whose draws do not round to 0 or 1."""
    q = jax.tree.map(lambda leaf: leaf * rng.uniform(1, 1.1, np.shape(leaf)), q)
    return {site: Beta(f.a + 3, f.b + 3) if isinstance(f, Beta) else f for site, f in q.items()}


def _gaps_to_numpyro(
    model: Model, q: Factors, rows: Rows, logits: np.ndarray, seed: int
) -> tuple[float, dict[str, float]]:
    """How many standard errors part the closed form from NumPyro: in value, and in gradient."""
    keys = jax.random.split(jax.random.key(seed), DRAWS)
    exact, drawn = jax.device_get(_both(model, q | {"assignments": logits}, rows, keys))

    def gap(truth: np.ndarray, draws: np.ndarray) -> float:
        error = draws.std(0) / DRAWS**0.5 + ROUNDING
        return float(np.max(np.abs(draws.mean(0) - truth) / error))

    value, slopes = jax.tree.map(gap, exact, drawn)
    return value, {site: float(np.max(jax.tree.leaves(gaps))) for site, gaps in slopes.items()}


@jax.jit
def _both(model: Model, q: Factors, rows: Rows, keys: Array) -> tuple[Any, Any]:
    from numpyro import infer

    def estimate(q: Factors, key: Array) -> Array:
        factors = {site: factor for site, factor in q.items() if site != "assignments"}
        guide = partial(model.guide, factors, q["assignments"])
        definition = partial(model, rows, q["assignments"].shape[1])
        return -infer.TraceEnum_ELBO(max_plate_nesting=1).loss(key, {}, definition, guide)

    def evaluate(function: Any, *arguments: Any) -> tuple[Array, Factors]:
        value, gradient = jax.value_and_grad(function)(q, *arguments)
        return value, _relative(gradient, q)

    drawn = jax.lax.map(unbatched(partial(evaluate, estimate)), keys)
    return evaluate(partial(_closed_form, model, rows)), drawn
