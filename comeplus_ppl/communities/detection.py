"""From an embedding to its ladder of partitions and its memberships."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..embedding.smoothing import principal_axes, rescale
from ..graphs.scores import indicator
from ..inference.cavi import CAVI
from ..inference.driver import fit_mixture
from .components import Components
from .gaussians import default_method, restricted
from .ladder import Ladder
from .memberships import memberships_from
from .search import finest_partition
from .settings import Settings
from .sparse import row_argmax

AXES = 32
"""The principal axes of the embedding in which communities are sought and described."""


def detect(
    adjacency: csr_array,
    components: Components,
    embeddings: np.ndarray,
    model: Any,
    count: int | None,
    settings: Settings,
    seed: int,
    progress: bool,
) -> tuple[np.ndarray, Ladder, csr_array]:
    """Give the axes that the mixture sees, the ladder, and the memberships on one of its rungs."""
    rng, mixture_decides = np.random.default_rng([seed, 2]), settings.truncation is not None
    axes = (
        np.eye(settings.dimensions, dtype="f4")
        if mixture_decides
        else principal_axes(embeddings, AXES)
    )
    points = embeddings @ axes
    divisions = []
    for part in components.parts:
        if settings.truncation is None:
            labels = finest_partition(part.edges, directions(points[part.nodes]), rng, progress)
            divisions.append(indicator(labels))
        else:
            method = default_method(model)
            method = CAVI(moves=False) if isinstance(method, CAVI) else method
            given = points[part.nodes], method, restricted(model, part.nodes), settings.truncation
            divisions.append(fit_mixture(*given, seed, progress=progress).sparse_memberships)
    finest = components.assemble(divisions)
    ladder = Ladder.build(adjacency, components, directions(points), row_argmax(finest), rng)
    if mixture_decides and count is None:
        return axes, ladder, finest
    return axes, ladder, take_rung(components, points, ladder, model, count, seed)


def take_rung(
    components: Components,
    points: np.ndarray,
    ladder: Ladder,
    model: Any,
    count: int | None,
    seed: int,
) -> csr_array:
    """The memberships in exactly ``count`` communities, or for None those of the default rung."""
    points, rng = directions(points), np.random.default_rng([seed, 3])
    labels = ladder.labels(count or ladder.default, components, points, rng)
    memberships = memberships_from(components, points, labels, ladder.finest, model)
    if count not in (None, memberships.shape[1]):
        raise ValueError(
            f"the known labels lead to {memberships.shape[1]} communities, not {count}; "
            "leave their number to be inferred"
        )
    return memberships


def directions(points: np.ndarray) -> np.ndarray:
    """A node's direction tells its community; its length only tells how typical it is."""
    return rescale(points.copy(), 1.0)
