"""Saved results of earlier formats, brought up to the current one."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..inference.storage import Arrays, matrix
from ..model.factors import gathered
from ..model.model import Model
from ..results import Fit
from ..sparse_rows import among, row_argmax


def from_version_1(description: dict[str, Any], arrays: Arrays) -> None:
    """Rewrite the members in place.

    Version 1 stored the memberships twice. Its posterior covers the first communities, so its rows
    are the nodes with the lowest labels.
    """
    description["posterior"] |= {"edge_factors": {}, "log_evidence": None, "columns": None}
    if saved := description.get("fit"):
        shape = len(arrays["embeddings"]), saved["n_communities"]
        small = row_argmax(matrix("memberships", arrays, shape))
        small[np.argsort(small, kind="stable")[: len(arrays["posterior/vectors"])]] = -1
        arrays["small"], saved["observes_edges"] = small, False


def with_edge_block(fit: Fit) -> Fit:
    """A fit of version 1 with the default edge blocks, whose factors are fitted to its labels.

    Its memberships, and all else that was saved, stay as they are.
    """
    if fit.settings.truncation is not None:
        return fit
    posterior = replace(fit.posterior, adjacency=among(fit.graph.adjacency, fit.covered))
    evidence, count = posterior.evidence, posterior.truncation
    q = evidence.update(evidence.table(posterior.components[posterior.labels])).q
    places = np.minimum(np.arange(count), posterior.components.max())
    factors = gathered(evidence.edge_factors(q), places, evidence.model.shared)
    model = evidence.model if isinstance(posterior.model, Model) else posterior.model
    inference = replace(posterior.inference, edge_factors=factors)
    return replace(fit, posterior=replace(posterior, model=model, inference=inference))
