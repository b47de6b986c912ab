"""Graphs drawn from an edge block, at a cost that follows their edges."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .model import Model


def declared_odds(model: Model, values: dict[str, Any], truncation: int) -> tuple[Array, ...]:
    """What the edge blocks declare for a pair of unit exposure, at the given values of their sites.

    Returns:
        The odds of an edge, and −log p(no edge), for each community and then between: (K + 1,).
        The log probability of each class of weight, inside and between: (2, classes).
    """
    from numpyro import handlers

    assert model.edges is not None
    with handlers.block(), handlers.substitute(data=values):
        inside, between = (side(1.0) for side in model.edges.sample(truncation))
        weights = model.edge_weights.sample(truncation) if model.edge_weights else ()
    none, one = (
        jnp.append(inside.log_prob(n) * jnp.ones(truncation), between.log_prob(n)) for n in (0, 1)
    )
    classes = [side.log_prob(jnp.arange(model.classes)) for side in weights]
    return jnp.exp(one - none), -none, jnp.stack(classes) if classes else jnp.zeros((2, 1))


def random_edges(
    labels: np.ndarray, propensities: np.ndarray, fields: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The (edges, 2) ends of a simple graph. A pair has no edge with probability exp(−x · field).

    That is the chance that a Poisson process misses it, so each community, and the graph as a
    whole, throws a Poisson number of pairs, whose ends fall in proportion to the propensities.

    Args:
        fields: (K + 1,) for each community, and then between them.
    """
    order = np.argsort(labels, kind="stable")
    volumes = np.bincount(labels, propensities, len(fields) - 1)
    starts, spans = np.r_[volumes.cumsum() - volumes, 0], np.r_[volumes, volumes.sum()]
    throwers = np.repeat(np.arange(len(fields)), rng.poisson(fields * spans**2 / 2))
    spots = starts[throwers, None] + spans[throwers, None] * rng.random((len(throwers), 2))
    ends = order[np.searchsorted(propensities[order].cumsum(), spots).clip(max=len(order) - 1)]
    is_inside = labels[ends[:, 0]] == labels[ends[:, 1]]
    ends = np.sort(ends[(is_inside == (throwers < len(volumes))) & (ends[:, 0] != ends[:, 1])])
    return np.column_stack(np.divmod(np.unique(ends @ [len(labels), 1]), len(labels)))


def random_graph(
    model: Model, propensities: np.ndarray, values: dict[str, np.ndarray], size: int, seed: int
) -> dict[str, np.ndarray]:
    """``edges``, and their ``weight_classes`` if weights are modelled, given all other sites."""
    rng, labels = np.random.default_rng(seed), values["assignments"]
    _, fields, classes = jax.device_get(declared_odds(model, values, size))
    edges = random_edges(labels, propensities, fields, rng)
    if model.edge_weights is None:
        return {"edges": edges}
    logits = classes[np.ptp(labels[edges], axis=1).clip(max=1)]
    return {"edges": edges, "weight_classes": (logits + rng.gumbel(size=logits.shape)).argmax(1)}
