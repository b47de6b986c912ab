"""One way in for every model and method."""

from typing import Any

import numpy as np

from ..model.conjugacy import is_conjugate, require_conjugate
from ..model.model import Model
from ..model.program import Program, as_model, without_edges
from ..model.relevance import mute_noise
from ..model.scales import k_means
from ..threads import one_blas_thread
from .cavi import CAVI
from .data import Data
from .method import Method, Problem
from .posterior import Posterior
from .precision import in_float64
from .start import arranged, reserved


@in_float64
@one_blas_thread()
def infer(
    vectors: np.ndarray,
    method: Method,
    model: Model | Program,
    truncation: int,
    seed: int,
    init: Any = None,
    progress: bool = False,
) -> Posterior:
    """Scale the model to the vectors, choose a start unless ``init`` is one, and run the method."""
    model = without_edges(model)
    model = (mute_noise(model, vectors) if isinstance(model, Model) else model).scaled_to(vectors)
    data, warm = Data(model.rows(vectors)), init is not None
    if not warm:
        count = model.size or max(truncation, reserved(model))
        init = k_means(vectors, count, np.random.default_rng(seed))
    start = arranged(model, init, len(vectors), truncation)
    inference = method.run(Problem(model, data, start, seed, progress, warm))
    return Posterior(model, vectors, type(method).__name__, inference)


def default_method(model: Any) -> Method:
    """CAVI if the model has exact updates, and else SVI."""
    if is_conjugate(model):
        return CAVI()
    from .svi import SVI

    return SVI()


def require_method(method: Any) -> None:
    if isinstance(method, type) or not hasattr(method, "run"):
        raise ValueError(f"method is {method!r}; give one such as cp.CAVI() or cp.SVI()")


def require_suitable(
    method: Any, model: Any, sample: np.ndarray, shape: tuple[int, ...], truncation: int
) -> None:
    """Make now any refusal that a method would make of data of this shape, like ``sample``."""
    require_method(method)
    model = without_edges(as_model(model)).scaled_to(sample)
    truncation = model.size or truncation
    if getattr(method, "needs_exact_updates", False):
        require_conjugate(model, (sample,), truncation, type(method).__name__)
    if hasattr(method, "lengths"):
        method.lengths(shape, truncation)
