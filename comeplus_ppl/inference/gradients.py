"""The pull of a mixture on its points, by autodiff of the model's own likelihood."""

from typing import Any

import jax
import numpy as np
from jax import Array
from scipy import sparse

from ..model.blocks import Components
from ..model.factors import Factors
from ..model.model import Model
from .data import Data, pad, spans
from .lapack import unbatched
from .precision import in_float64
from .updates import natural_parameters

ROWS = 1024


@in_float64
def expected_gradients(
    model: Model, q: Factors, data: Data, responsibilities: sparse.csr_array
) -> np.ndarray:
    """∇_x Σ_k ξ_ik E_q[log p(x_i | z_i = k)], of shape (N, D). The cost does not grow with K."""
    coefficients = np.asarray(natural_parameters(model, q, data.dtype)[1])
    gradients = []
    for part, length in spans(len(data), ROWS):
        mixed = pad(responsibilities[part].astype(data.dtype) @ coefficients, ROWS)
        gradient = _through_features(model.components, data.take(part, ROWS)[0], mixed)
        gradients.append(np.asarray(gradient)[:length])
    return np.concatenate(gradients)


@jax.jit
def _through_features(components: Components, vectors: Array, coefficients: Array) -> Array:
    return jax.grad(lambda x: (components.features(x) * coefficients).sum())(vectors)


@in_float64
def drawn_gradients(
    target: Any, draws: dict[str, np.ndarray], data: Data, responsibilities: sparse.csr_array
) -> np.ndarray:
    """The same for any model, with the expectation taken over draws of its sites."""
    gradients = []
    for part, length in spans(len(data), ROWS):
        shares = pad(responsibilities[part].toarray(), ROWS)
        gradient = _through_sites(target, draws, data.take(part, ROWS)[0].astype(float), shares)
        gradients.append(np.asarray(gradient)[:length])
    return np.concatenate(gradients)


@jax.jit
def _through_sites(target: Any, draws: dict[str, Array], vectors: Array, shares: Array) -> Array:
    def objective(x: Array, draw: dict[str, Array]) -> Array:
        return (shares * target.log_joint(draw, (x,))).sum()

    return jax.lax.map(unbatched(lambda draw: jax.grad(objective)(vectors, draw)), draws).mean(0)
