"""Coordinate-ascent variational inference with the exact updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import jax
import numpy as np

from ..model.conjugacy import require_conjugate
from ..model.factors import Factors
from .limits import require_whole
from .method import Inference, Problem, follow
from .moves import advance, improve
from .sweeps import responsibilities_of, statistics_of
from .updates import global_step

if TYPE_CHECKING:
    from .network.evidence import Evidence
    from .network.problem import GraphProblem
    from .network.search import Mode

MERGE_EVERY = 5


@dataclass(frozen=True)
class CAVI:
    """Exact coordinate ascent on the ELBO.

    Attributes:
        max_iter: The most steps; a step is a sweep over the data, or an accepted move. On a
            graph, the most sweeps in each run.
        tol: Stop when no step gains this many nats a point. 0 never stops early.
        moves: Also merge, split, delete and reorder components, whenever that raises the ELBO.
    """

    max_iter: int = 1000
    tol: float = 1e-5
    moves: bool = True

    needs_exact_updates = True

    def __post_init__(self) -> None:
        require_whole(max_iter=self.max_iter)

    def run(self, problem: Problem) -> Inference:
        require_conjugate(problem.model, problem.data.rows, problem.truncation, "CAVI")
        q, trace = follow(self._steps(problem), self.max_iter, "CAVI", problem.progress)
        responsibilities = responsibilities_of(problem.model, q, problem.data)
        return Inference(responsibilities, q=jax.device_get(q), **trace)

    def run_on_graph(self, problem: "GraphProblem") -> list[Inference]:
        from .network.mean_field import ascend
        from .network.problem import until_settled

        def settle(evidence: "Evidence", labels: np.ndarray, most: int | None) -> "Mode":
            margin, most = self.tol * len(labels), min(self.max_iter, most or self.max_iter)
            return until_settled(ascend(evidence, labels), lambda _: margin, most, "CAVI")

        return problem.runs(settle, None, self.moves)

    def _steps(self, problem: Problem) -> Iterator[tuple[Factors, float]]:
        model, data = jax.device_put(problem.model), problem.data  # once, and not in every call
        q, _ = global_step(model, statistics_of(model, data, problem.start))
        margin, previous = self.tol * len(data), -np.inf
        for step in count(1):
            state = advance(model, data, q)
            yield state.q, state.elbo
            settled = state.elbo - previous <= margin
            if self.moves and (settled or step % MERGE_EVERY == 0):
                while better := improve(model, data, state, margin, thorough=settled):
                    state, settled = better, False
                    yield state.q, state.elbo
            if settled and self.tol:
                return
            q, previous = state.q, state.elbo
