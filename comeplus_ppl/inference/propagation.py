"""Belief propagation: the default on a graph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .limits import Unsuitable, require_whole
from .method import Inference, Problem

if TYPE_CHECKING:
    from .network.evidence import Evidence, State
    from .network.problem import GraphProblem
    from .network.search import Mode


@dataclass(frozen=True)
class BeliefPropagation:
    """Messages along the edges for the labels, and the exact updates for all other sites.

    It maximises Bethe's estimate of the log evidence. That keeps the dependence between the two
    ends of an edge, so it finds fainter communities than CAVI does, but it is no lower bound.

    Attributes:
        max_iter: The most sweeps in a run.
        tol: A run stops when a sweep changes the evidence for communities by less than this share.
        moves: Also merge and split communities, whenever that raises the evidence.
        restarts: The most searches from different proposals. Where they disagree, the posterior
            is in doubt. If the first two agree, no more are made. By default 8, but fewer in a
            graph of over a third of a million edges, down to 2 at a million.
    """

    max_iter: int = 200
    tol: float = 1e-3
    moves: bool = True
    restarts: int | None = None

    needs_exact_updates = True

    def __post_init__(self) -> None:
        require_whole(
            max_iter=self.max_iter, restarts=1 if self.restarts is None else self.restarts
        )
        if not self.tol >= 0:
            raise ValueError(f"tol is {self.tol}; give 0 or more")

    def run(self, problem: Problem) -> Inference:
        raise Unsuitable("BeliefPropagation needs edges to pass messages along; use cp.CAVI()")

    def run_on_graph(self, problem: "GraphProblem") -> list[Inference]:
        return problem.runs(self.settle, self.restarts, self.moves)

    def settle(self, evidence: "Evidence", labels: np.ndarray, most: int | None = None) -> "Mode":
        """One run from hard labels."""
        from .network.messages import propagate
        from .network.problem import until_settled

        def margin(state: "State") -> float:
            gain = state.bound + state.update.log_orders - evidence.undivided
            return self.tol * (abs(gain) + evidence.n_nodes**0.5)

        most = min(self.max_iter, most or self.max_iter)
        return until_settled(propagate(evidence, labels), margin, most, "BeliefPropagation")
