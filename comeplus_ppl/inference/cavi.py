"""Coordinate-ascent variational inference with the exact updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from ..mixture.factors import Factors
from .method import Inference, Problem, follow
from .sweeps import responsibilities_of, statistics_of, sweep
from .updates import global_step


@dataclass(frozen=True)
class CAVI:
    """Exact coordinate ascent on the ELBO.

    Attributes:
        max_iter: The most sweeps over the data.
        tol: Stop when a sweep gains less than this many nats a point. 0 never stops early.
        moves: Also merge, split, delete and reorder components, whenever that raises the ELBO.
    """

    max_iter: int = 1000
    tol: float = 1e-5
    moves: bool = True

    def run(self, problem: Problem) -> Inference:
        q, trace = follow(self._steps(problem), self.max_iter, "CAVI", problem.progress)
        responsibilities = responsibilities_of(problem.model, q, problem.data)
        return Inference(responsibilities, q=jax.device_get(q), **trace)

    def _steps(self, problem: Problem) -> Iterator[tuple[Factors, Any]]:
        model, data = problem.model, problem.data
        q, _ = global_step(model, statistics_of(model, data, problem.start))
        bound = -np.inf
        while True:
            previous = bound
            q, _, latest = sweep(model, q, data)
            bound = float(latest)
            yield q, bound
            if self.tol and bound - previous < self.tol * len(data):
                return
