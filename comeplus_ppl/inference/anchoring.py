"""Tying a mixture's components to groups that were found by other means."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..model.model import Model
from ..model.observations import KnownLabels
from .driver import infer
from .method import Method
from .posterior import Posterior
from .start import arrange


def anchored(model: Any, memberships: sparse.csr_array) -> Any:
    """The model in which each point's most probable group is a known label.

    A method then infers those groups' parameters, and cannot wander to another partition. A plain
    NumPyro function takes no labels, and comes back as it is.
    """
    if not isinstance(model, Model):
        return model
    places = np.argsort(arrange(model, memberships))
    held = KnownLabels(places[memberships.argmax(axis=1), None], "held_labels", levels=len(places))
    others = (block for block in model.observations if not isinstance(block, KnownLabels))
    return model.replace(observations=(*others, held))


def infer_anchored(
    vectors: np.ndarray,
    memberships: sparse.csr_array,
    method: Method,
    model: Any,
    seed: int,
    progress: bool,
) -> Posterior:
    """The `anchored` model's posterior, carrying the given memberships.

    A sampler's sizes are dropped, since they would count the held points as certain.
    """
    from scipy.optimize import linear_sum_assignment

    labels, held = memberships.argmax(axis=1), anchored(model, memberships)
    found = infer(vectors, method, held, memberships.shape[1], seed, labels, progress)
    overlap = (memberships.T @ found.inference.responsibilities).toarray()
    components = linear_sum_assignment(overlap, maximize=True)[1]
    entries = (memberships.data, components[memberships.indices], memberships.indptr)
    matched = sparse.csr_array(entries, shape=(len(vectors), found.truncation))
    stats = {name: v for name, v in found.inference.sample_stats.items() if name != "sizes"}
    inference = replace(found.inference, responsibilities=matched, sample_stats=stats)
    return replace(found, model=model, inference=inference)
