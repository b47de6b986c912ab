"""Data sets drawn from a model."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from .model import Model, Rows
from .program import Program, as_model


def simulate(
    model: Any,
    X: Any,
    truncation: int = 20,
    seed: int = 0,
    given: dict[str, Any] | None = None,
) -> dict[str, np.ndarray]:
    """Draw every site from the prior, and from them a data set with the shape of X.

    Args:
        model: A `Model` or a NumPyro function.
        X: Sets the shape, and any priors that the model leaves to the data.
        truncation: The number of components. The weights are renormalised over them.
        seed: The same seed gives the same draw.
        given: Values at which to hold some sites.

    Returns:
        Each site's value. The vectors are ``"x"`` and their components ``"assignments"``.
    """
    vectors = np.asarray(X, dtype=float)
    model = as_model(model).scaled_to(vectors)
    truncation = model.size or truncation
    with jax.enable_x64(True):
        key = jax.random.key(seed)
        return jax.device_get(_simulate(model, model.rows(vectors), truncation, key, given or {}))


@partial(jax.jit, static_argnums=2)
def _simulate(
    model: Model | Program, rows: Rows, truncation: int, key: Array, given: dict[str, Array]
) -> dict[str, Array]:
    from numpyro import handlers

    sites_key, points_key, assignments_key = jax.random.split(key, 3)
    definition = handlers.uncondition(model) if isinstance(model, Model) else model.marginal
    seeded = handlers.seed(handlers.substitute(definition, data=given), sites_key)
    values = {
        name: site["value"]
        for name, site in handlers.trace(seeded).get_trace(rows, truncation).items()
        if site["type"] == "sample" and not site["is_observed"] and site["value"].size
    }
    if isinstance(model, Program):
        # Its assignments are summed out, so they are drawn given the points.
        mixture = model.mixture(values, rows, truncation)
        values["x"] = mixture.sample(points_key, (len(rows[0]),))
        logits = mixture.component_log_probs(values["x"])
        values["assignments"] = jax.random.categorical(assignments_key, logits)
    return values
