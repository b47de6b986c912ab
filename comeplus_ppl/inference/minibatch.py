"""Natural-gradient CAVI on minibatches, for vectors that do not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import jax
import numpy as np

from ..model.factors import Factors
from .cavi import CAVI
from .data import Data
from .limits import require_whole
from .method import Inference, Problem, follow
from .sweeps import local_step, responsibilities_of, sweep
from .updates import Statistics, elbo, global_step

STEPS_A_ROUND = 10

FORGETTING = 0.7
"""Step t has size t^−FORGETTING, which meets the Robbins–Monro conditions."""


@dataclass(frozen=True)
class MinibatchCAVI:
    """CAVI's own updates, applied to a running average of minibatch statistics.

    In a conjugate model, that average is a natural-gradient step. The components are found first,
    by CAVI with moves on one batch. The ELBO is estimated on a further batch after each round of
    steps; its last entry is exact, from one sweep over all the data.

    Attributes:
        batch_size: Rows in a batch. A community needs some tens of points in one to be found.
        max_iter: The most rounds, of ten steps each.
        tol: Stop when a round changes the estimate by less than this many nats a point.
    """

    batch_size: int = 16_384
    max_iter: int = 200
    tol: float = 1e-4

    needs_exact_updates = True

    def __post_init__(self) -> None:
        require_whole(batch_size=self.batch_size, max_iter=self.max_iter)

    def run(self, problem: Problem) -> Inference:
        model, data = problem.model, problem.data
        q, trace = follow(self._rounds(problem), self.max_iter, "Minibatch CAVI", problem.progress)
        q, _, bound = sweep(model, q, data)
        trace["elbo"][-1] = bound
        return Inference(responsibilities_of(model, q, data), q=jax.device_get(q), **trace)

    def _rounds(self, problem: Problem) -> Iterator[tuple[Factors, float]]:
        model, data, rng = problem.model, problem.data, np.random.default_rng(problem.seed)
        size = min(self.batch_size, len(data))

        def pick() -> np.ndarray:
            return np.sort(rng.choice(len(data), size, replace=False))

        def estimate(q: Factors, batch: Data) -> Statistics:
            return jax.tree.map(lambda s: s * len(data) / size, local_step(model, q, batch))

        first, monitored = pick(), data.subset(pick())
        q = CAVI().run(replace(problem, data=data.subset(first), start=problem.start[first])).q
        average, previous = estimate(q, data.subset(first)), -np.inf
        for step in count(2):
            rate, latest = step**-FORGETTING, estimate(q, data.subset(pick()))
            average = jax.tree.map(lambda a, b, r=rate: a + r * (b - a), average, latest)
            q, _ = global_step(model, average, q)
            if step % STEPS_A_ROUND == 0:
                bound = float(jax.jit(elbo)(model, q, estimate(q, monitored)))
                yield q, bound
                if abs(bound - previous) < self.tol * len(data):
                    return
                previous = bound
