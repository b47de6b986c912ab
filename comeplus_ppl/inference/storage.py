"""A posterior as plain arrays and a JSON-able description, for saving without pickle."""

from typing import Any

import jax
import numpy as np
from scipy import sparse

from ..model import diagonal, factors, gaussian, observations, weights
from ..model.blocks import Block
from ..model.conjugacy import is_built_in
from ..model.model import Model
from ..model.program import as_model
from .method import Inference
from .posterior import FittedMixture

Arrays = dict[str, np.ndarray]

BUILT_IN = {
    name: kind
    for module in (weights, gaussian, diagonal, observations)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, Block)
}


def to_arrays(posterior: FittedMixture) -> tuple[dict[str, Any], Arrays]:
    """A description and numeric arrays that hold all of a posterior but its node ids."""
    found, model = posterior.inference, posterior.model
    matrix = found.responsibilities
    arrays = {"vectors": posterior.vectors, "elbo": found.elbo, "times": found.times}
    arrays |= {f"responsibilities/{k}": getattr(matrix, k) for k in ("data", "indices", "indptr")}
    arrays |= {f"samples/{name}": value for name, value in found.samples.items()}
    arrays |= {f"sample_stats/{name}": value for name, value in found.sample_stats.items()}
    for site, factor in found.q.items():
        arrays |= {f"q/{site}/{i}": leaf for i, leaf in enumerate(jax.tree.leaves(factor))}
    blocks = []
    for i, block in enumerate(model.blocks if isinstance(model, Model) else ()):
        fields = vars(block)
        plain = {k: v for k, v in fields.items() if isinstance(v, str | int | float | tuple | None)}
        arrays |= {f"blocks/{i}/{k}": v for k, v in fields.items() if k not in plain}
        blocks.append(
            {"kind": type(block).__name__, "built_in": is_built_in(block), "settings": plain}
        )
    description = {
        "method": posterior.method,
        "converged": bool(found.converged),
        "truncation": int(posterior.truncation),
        "factors": {site: type(factor).__name__ for site, factor in found.q.items()},
        "blocks": blocks,
        "columns": posterior.columns,
    }
    return description, {name: np.asarray(value) for name, value in arrays.items()}


def from_arrays(
    description: dict[str, Any], arrays: Arrays, model: Any = None, nodes: Any = None
) -> FittedMixture:
    """The inverse of `to_arrays`. A fit of the user's own blocks or function needs ``model``."""

    kinds = _kinds(description["blocks"], model)
    blocks = []
    for i, (kind, saved) in enumerate(zip(kinds, description["blocks"], strict=True)):
        settings = {k: tuple(v) if isinstance(v, list) else v for k, v in saved["settings"].items()}
        blocks.append(kind(**settings, **under(f"blocks/{i}/", arrays)))
    model = Model(blocks[0], blocks[1], tuple(blocks[2:])) if blocks else as_model(model)
    vectors, truncation = arrays["vectors"], description["truncation"]
    q = {}
    for site, name in description["factors"].items():
        kind = getattr(factors, name, None) or type(model.factors(truncation)[site])
        leaves = under(f"q/{site}/", arrays)
        q[site] = kind(*(leaves[str(i)] for i in range(len(leaves))))
    parts = tuple(arrays[f"responsibilities/{k}"] for k in ("data", "indices", "indptr"))
    responsibilities = sparse.csr_array(parts, (len(vectors), truncation))
    responsibilities.check_format()
    inference = Inference(
        responsibilities,
        description["converged"],
        q,
        under("samples/", arrays),
        under("sample_stats/", arrays),
        arrays["elbo"],
        arrays["times"],
    )
    columns = description.get("columns")
    return FittedMixture(model, vectors, description["method"], inference, nodes, columns)


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names start with the prefix, without it."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _kinds(saved: list[dict[str, Any]], model: Any) -> list[Any]:
    """The class of each saved block: ours, or the one of that name in the user's model."""
    if not saved and model is None:
        raise ValueError(
            "this fit used a NumPyro function of your own; pass it again as model= (--model)"
        )
    given = {type(block).__name__: type(block) for block in getattr(model, "blocks", ())}
    kinds = [(BUILT_IN if block["built_in"] else given).get(block["kind"]) for block in saved]
    if None in kinds:
        name = saved[kinds.index(None)]["kind"]
        raise ValueError(
            f"this fit used your own block {name}; pass its model again as model= (--model)"
        )
    return kinds
