"""A better start than k-means, for the methods that cannot merge components."""

from dataclasses import replace

import numpy as np

from ..model.conjugacy import is_conjugate
from ..model.model import Model
from .cavi import CAVI
from .data import Data, as_responsibilities
from .method import Problem
from .start import arrange


def informed(problem: Problem, grow: bool = False) -> Problem:
    """The problem, started from CAVI's partition unless the user chose the start.

    A chain needs of the order of N steps to empty one half of a split cluster. For a model that
    CAVI cannot fit, the partition is that of the default model. If it has more parts than the
    truncation, it is used only where the truncation may ``grow``.
    """
    if problem.warm:
        return problem
    model, data = problem.model, problem.data
    if not is_conjugate(model):
        model, data, grow = Model().scaled_to(data.rows[0]), Data(data.rows[:1]), False
    found = CAVI().run(replace(problem, model=model, data=data)).responsibilities
    used, labels = np.unique(found.argmax(1), return_inverse=True)
    binds = len(used) > problem.truncation
    if binds and not grow:
        return problem
    start = as_responsibilities(labels, found.shape[1] if binds else problem.truncation)
    return replace(problem, start=start[:, arrange(problem.model, start)])
