"""`fit_mixture`: one call for every model and method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..mixture.conjugacy import require_conjugate
from ..mixture.model import Model
from ..mixture.program import as_model
from ..mixture.relevance import mute_noise
from ..mixture.scales import k_means
from .cavi import CAVI
from .data import Data, as_responsibilities, as_vectors
from .method import Method, Problem
from .posterior import Posterior
from .precision import in_float64
from .start import arrange, reserved

TRUNCATION = 20


@in_float64
def fit_mixture(
    X: Any,
    method: Method | None = None,
    model: Any = None,
    truncation: int = TRUNCATION,
    seed: int = 0,
    init: Any = None,
    nodes: Sequence[Any] | None = None,
    progress: bool = True,
) -> Posterior:
    """Infer a mixture over the rows of X.

    Args:
        X: An (N, D) matrix, which may be memory-mapped.
        method: ``CAVI()`` (the default), ``SVI()``, ``NUTS()`` or ``Gibbs()``.
        model: A `Model`, or a NumPyro function ``(X, truncation)``. The default is ``Model()``.
        truncation: The number of components to start with. CAVI's moves raise it when it binds.
        seed: The same seed gives the same result.
        init: Labels, or dense or sparse (N, K) responsibilities, to start from instead of k-means.
        nodes: The rows' ids, for outputs.
        progress: Show a progress bar when attached to a terminal.
    """
    vectors = as_vectors(X)
    if not (isinstance(truncation, int | np.integer) and truncation >= 1):
        raise ValueError(f"truncation is {truncation!r}; give a whole number of at least 1")
    if nodes is not None and len(nodes) != len(vectors):
        raise ValueError(f"nodes has {len(nodes)} ids for {len(vectors)} rows; give one a row")
    method = CAVI() if method is None else method
    require_method(method)
    model = as_model(model)
    model = (mute_noise(model, vectors) if isinstance(model, Model) else model).scaled_to(vectors)
    data = Data(model.rows(vectors))
    start = _start(model, vectors, int(truncation), init, seed)
    inference = method.run(Problem(model, data, start, seed, progress, init is not None))
    return Posterior(model, vectors, type(method).__name__, inference, nodes)


def require_method(method: Any) -> None:
    if isinstance(method, type) or not hasattr(method, "run"):
        raise ValueError(f"method is {method!r}; give one such as cp.CAVI() or cp.SVI()")


def require_suitable(
    method: Any, model: Any, sample: np.ndarray, shape: tuple[int, ...], truncation: int
) -> None:
    """Make now any refusal that a method would make of data of this shape, like ``sample``."""
    require_method(method)
    model = as_model(model).scaled_to(sample)
    truncation = (model.weights.size if isinstance(model, Model) else None) or truncation
    if getattr(method, "needs_exact_updates", False):
        require_conjugate(model, (sample,), truncation, type(method).__name__)
    if hasattr(method, "lengths"):
        method.lengths(shape, truncation)


def _start(model: Any, vectors: np.ndarray, truncation: int, init: Any, seed: int) -> Any:
    fixed = model.weights.size if isinstance(model, Model) else None
    truncation = fixed or max(truncation, reserved(model))
    if init is None:
        init = k_means(vectors, truncation, np.random.default_rng(seed))
    elif not sparse.issparse(init) and np.ndim(init) == 1:
        init = np.unique(init, return_inverse=True)[1]
    start = as_responsibilities(init, truncation)
    if start.shape[0] != len(vectors):
        raise ValueError(f"init has {start.shape[0]} rows for {len(vectors)} points; give one each")
    if not ((start.data >= 0).all() and np.allclose(start.sum(1), 1, atol=1e-3)):
        raise ValueError("init's rows are not probabilities; make each non-negative with sum 1")
    if fixed and max(start.shape[1], reserved(model)) > fixed:
        raise ValueError(f"init or the known labels need more than the model's {fixed} components")
    return start[:, arrange(model, start)]
