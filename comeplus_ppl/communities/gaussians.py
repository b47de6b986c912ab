"""The mixture over the embedding, for the communities that the graph settled on."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..graphs.graph import Graph
from ..inference.anchoring import infer_anchored
from ..inference.cavi import CAVI
from ..inference.method import Method
from ..inference.minibatch import MinibatchCAVI
from ..inference.posterior import FittedMixture
from ..model.cells import cell_means
from ..model.conjugacy import require_conjugate
from ..model.gaussian import GaussianPriors
from ..model.model import Model
from ..sparse_rows import row_argmax
from .components import Components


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


def infer_gaussians(
    points: np.ndarray,
    graph: Graph,
    components: Components,
    memberships: csr_array,
    model: Any,
    method: Method,
    seed: int,
    progress: bool,
) -> tuple[np.ndarray, FittedMixture]:
    """Infer each community's distribution; the posterior carries ``memberships`` as its own.

    CAVI holds them fixed and makes the exact update of all else. Any other method holds each
    node's label. Small connected components, which are numbered last, are left out.

    Returns:
        The positions of the nodes that the posterior covers, and the posterior.
    """
    labels = row_argmax(memberships)
    count = int(labels[components.divided].max()) + 1
    rows = np.flatnonzero(labels < count)
    points, memberships, model = points[rows], memberships[rows, :count], restricted(model, rows)
    ids, model = [graph.nodes[row] for row in rows], _scaled(model, points, labels[rows])
    if isinstance(method, CAVI | MinibatchCAVI):
        require_conjugate(model, model.rows(points), count, "CAVI")
        return rows, FittedMixture.from_memberships(points, memberships, model, padded(count), ids)

    found, _ = infer_anchored(points, memberships, method, model, seed, progress)
    return rows, replace(found, ids=ids)


def _scaled(model: Any, points: np.ndarray, labels: np.ndarray) -> Any:
    """Set the priors that are left open: a Gaussian's from the variance within the communities."""
    family = getattr(model, "components", None)
    if isinstance(family, GaussianPriors) and family.variance is None:
        within = np.mean((points - cell_means(points, labels)[labels]) ** 2, axis=0, dtype=float)
        floor = 0.01 * within.mean() + 1e-4 * points.var(dtype=float) + 1e-12
        model = model.replace(components=family.replace(variance=(within + floor) / 2))
    return model.scaled_to(points)
