"""The refusal of a model that lacks exact updates."""

from functools import partial
from typing import Any

import jax

from .blocks import Block, Components, Weights
from .edges import Edges
from .model import Model, Rows
from .program import Program


def require_conjugate(model: Model | Program, rows: Rows, truncation: int, method: str) -> None:
    """Raise a ValueError that names the sites for which ``method`` has no exact update."""
    if isinstance(model, Program):
        lacking = {repr(model): latent_sites(partial(model.marginal, (rows[0][:100],), truncation))}
    else:
        blocks = model.blocks + model.edge_blocks
        lacking = {type(block).__name__: _lacking(block, truncation) for block in blocks}
    for owner, sites in lacking.items():
        if sites:
            raise ValueError(
                f"{method} needs an exact update for every site, and {owner} gives none for "
                f"{', '.join(map(repr, sites))}; use method=cp.SVI() or cp.NUTS()"
            )


def latent_sites(function: Any) -> list[str]:
    """The names of the unobserved sample sites of a NumPyro function without arguments."""
    from numpyro import handlers

    names: list[str] = []

    def record() -> None:
        trace = handlers.trace(handlers.seed(function, 0)).get_trace()
        names.extend(k for k, v in trace.items() if v["type"] == "sample" and not v["is_observed"])

    jax.eval_shape(record)
    return names


def is_built_in(block: Block) -> bool:
    return type(block).__module__.startswith(f"{__package__}.")


def _lacking(block: Block, truncation: int) -> list[str]:
    if is_built_in(block):
        return []  # our own are conjugate, and tracing them would import NumPyro
    sites = latent_sites(partial(block.sample, truncation))
    if isinstance(block, Weights):
        linear = type(block).expected_log_weights is not Weights.expected_log_weights
    elif isinstance(block, Edges):
        linear = type(block).potentials is not Edges.potentials
    else:
        linear = type(block).coefficients is not Components.coefficients  # type: ignore[attr-defined]
    if not linear or (sites and type(block).update is Block.update):
        return sites or ["its likelihood"]
    declared = jax.eval_shape(partial(block.factors, truncation))
    return [site for site in sites if site not in declared]


def sites_of(block: Block) -> list[str]:
    """The names of a block's latent sites."""
    if is_built_in(block):
        return list(jax.eval_shape(partial(block.factors, 2)))
    return latent_sites(partial(block.sample, 2))


def has_exact_updates(block: Block) -> bool:
    """Whether each of its sites has an exact update."""
    return not _lacking(block, 2)


def is_conjugate(model: Model | Program) -> bool:
    """Whether every site has an exact update."""
    blocks = model.blocks + model.edge_blocks if isinstance(model, Model) else None
    return blocks is not None and all(map(has_exact_updates, blocks))
