"""From an embedding to its ladder of partitions and its memberships."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..embedding.smoothing import principal_axes, rescale
from ..graphs.scores import indicator
from ..inference.cavi import CAVI
from ..inference.driver import default_method, infer
from ..inference.start import known_codes, reserved
from ..sparse_rows import row_argmax
from .components import Components
from .gaussians import restricted
from .ladder import Ladder
from .memberships import assembled, memberships_from
from .search import finest_partition
from .settings import Settings

AXES = 32
"""The principal axes of the embedding in which communities are sought and described."""


def n_axes(settings: Settings) -> int:
    """The dimensions that the mixture sees: all of them, if it decides the communities."""
    return settings.dimensions if settings.truncation else min(settings.dimensions, AXES)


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
    size = n_axes(settings)
    axes = np.eye(size, dtype="f4") if mixture_decides else principal_axes(embeddings, size)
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
            divisions.append(infer(*given, seed, progress=progress).sparse_memberships)
    finest = components.assemble(divisions)
    ladder = Ladder.build(adjacency, components, directions(points), row_argmax(finest), rng)
    if mixture_decides and count is None:
        known = known_codes(model, len(points))
        return axes, ladder, assembled(components, directions(points), divisions, known)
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
    # With known labels, a count means that the labelled communities are the only ones.
    count = components.labels.max() + 1 if count and reserved(model) else count
    labels = ladder.labels(count or ladder.default, components, points, rng)
    return memberships_from(components, points, labels, ladder.finest, model, seed)


def requested_count(count: int | None, model: Any, components: Components) -> int | None:
    """The number of communities that the user or a finite model asks for, if it can be had."""
    fixed = model.size
    if fixed and count not in (None, fixed):
        raise ValueError(f"{count} communities were asked for, but the model has {fixed}")
    if reserved(model):
        if (count or fixed) not in (None, reserved(model)):
            raise ValueError(
                f"{count or fixed} communities were asked for beside {reserved(model)} known "
                "labels; ask for one for each label, or leave their number to be inferred"
            )
        return count or fixed
    if fixed:
        count = fixed + components.labels.max() + 1 - len(components.parts)
    if count is not None:
        components.check_count(count)
    return count


def directions(points: np.ndarray) -> np.ndarray:
    """A node's direction tells its community; its length only tells how typical it is."""
    return rescale(points.copy(), 1.0)
