"""The mixture over the embedding, for the communities that the graph settled on."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..graphs.graph import Graph
from ..inference.cavi import CAVI
from ..inference.driver import fit_mixture
from ..inference.method import Method
from ..inference.posterior import Posterior
from ..mixture.conjugacy import is_conjugate
from ..mixture.model import Model
from .components import Components
from .sparse import row_argmax


def padded(count: int) -> int:
    """A truncation that fits with about as many communities share, and with it compiled code."""
    return max(32, 1 << (count - 1).bit_length())


def restricted(model: Any, nodes: np.ndarray) -> Any:
    """The model with its observations cut down to some nodes."""
    if not isinstance(model, Model):
        return model
    blocks = (block.replace(values=block.values[nodes]) for block in model.observations)
    return model.replace(observations=tuple(blocks))


def widened(model: Any, covered: np.ndarray) -> Any:
    """Undo `restricted`, with missing values for the nodes that were not ``covered``."""
    if not isinstance(model, Model):
        return model
    blocks = []
    for block in model.observations:
        values = np.full((len(covered), *block.values.shape[1:]), np.nan)
        values[covered] = block.values
        blocks.append(block.replace(values=values))
    return model.replace(observations=tuple(blocks))


def default_method(model: Any, otherwise: Method | None = None) -> Method:
    """CAVI if the model has exact updates, and else the given method or SVI."""
    if is_conjugate(model):
        return CAVI()
    from ..inference.svi import SVI

    return otherwise or SVI()


def infer_gaussians(
    points: np.ndarray,
    graph: Graph,
    components: Components,
    memberships: csr_array,
    model: Any,
    method: Method,
    seed: int,
    progress: bool,
) -> tuple[np.ndarray, Posterior]:
    """Infer each community's distribution; the posterior carries ``memberships`` as its own.

    CAVI holds them fixed and makes the exact update of all else. Any other method starts from them
    and infers the whole mixture, whose components are then matched to the communities. Small
    connected components, which are numbered last, are left out.

    Returns:
        The positions of the nodes that the posterior covers, and the posterior.
    """
    labels = row_argmax(memberships)
    count = int(labels[components.divided].max()) + 1
    rows = np.flatnonzero(labels < count)
    points, memberships, model = points[rows], memberships[rows, :count], restricted(model, rows)
    ids = [graph.nodes[row] for row in rows]
    if isinstance(method, CAVI):
        truncation = model.weights.size or padded(count)
        return rows, Posterior.from_memberships(points, memberships, model, truncation, ids)

    from scipy.optimize import linear_sum_assignment

    posterior = fit_mixture(points, method, model, count, seed, labels[rows], ids, progress)
    overlap = (memberships.T @ posterior.inference.responsibilities).toarray()
    component = linear_sum_assignment(overlap, maximize=True)[1]
    entries = (memberships.data, component[memberships.indices], memberships.indptr)
    matched = csr_array(entries, shape=(len(points), posterior.truncation))
    inference = replace(posterior.inference, responsibilities=matched)
    return rows, replace(posterior, inference=inference)
