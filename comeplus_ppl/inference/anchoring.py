"""Tying a mixture's components to groups that were found by other means."""

from typing import Any

import numpy as np
from scipy import sparse

from ..mixture.model import Model
from ..mixture.observations import KnownLabels
from .start import arrange

CONFIDENT = 0.9


def anchored(model: Any, memberships: sparse.csr_array) -> Any:
    """The model in which each group's confident members are known labels.

    A method then infers those groups' parameters and the other points' assignments, and cannot
    wander to another partition. A plain NumPyro function takes no labels, and comes back as it is.
    """
    if not isinstance(model, Model):
        return model
    groups, confidence = memberships.argmax(axis=1), memberships.max(axis=1).toarray()
    best = np.zeros(memberships.shape[1])
    np.maximum.at(best, groups, confidence)
    places = np.argsort(arrange(model, memberships))
    codes = np.where(confidence >= np.minimum(best, CONFIDENT)[groups], places[groups], np.nan)
    others = (block for block in model.observations if not isinstance(block, KnownLabels))
    return model.replace(observations=(*others, KnownLabels(codes[:, None], levels=len(places))))
