"""Moves among partitions. The embedding proposes, a method settles, and its bound decides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ...model.cells import renumber
from ...sparse_rows import row_argmax
from .evidence import Evidence, State
from .merging import merged
from .proposals import Tree, halves

COARSER = 3
"""Each proposal has this many times fewer communities than the last."""

WORTHWHILE = 0.003
"""Moves go on while they add this share to the evidence for communities."""


@dataclass(frozen=True, eq=False)
class Mode:
    """Where a run settled, with its ``elbo``, ``times`` and ``converged`` as the ``trace``."""

    state: State
    trace: dict[str, Any]

    @property
    def score(self) -> float:
        """The log evidence of the partition, in whatever order its communities stand."""
        return self.state.bound + self.state.update.log_orders

    @cached_property
    def memberships(self) -> sparse.csr_array:
        return self.state.memberships()

    @cached_property
    def labels(self) -> np.ndarray:
        return row_argmax(self.memberships)

    @cached_property
    def count(self) -> int:
        """The communities that are some node's most probable."""
        return int(np.count_nonzero(np.bincount(self.labels)))


Settle = Callable[[Evidence, np.ndarray], Mode]
"""A method's run from hard labels."""


@dataclass(frozen=True)
class Search:
    """Attributes:
    views: Points for each node, in which communities may show: the embedding, and any features.
    """

    evidence: Evidence
    run: Settle
    views: list[np.ndarray]
    rng: np.random.Generator

    def best(self, start: np.ndarray | None = None) -> Mode:
        """The best mode that is found. One community competes too."""
        best = self.settle(np.zeros(self.evidence.n_nodes, int))
        if start is not None:
            best = _better(best, self.merging(self.settle(start)))
        for points in self.views if start is None else ():
            best = self.by_scale(Tree.of(points, self.rng), best)
        while True:
            found = next((mode for mode in self.moves(best) if mode.score > best.score), best)
            if found.score - best.score <= WORTHWHILE * (best.score - self.evidence.undivided):
                return self.compact(found) if found is not best or True else best
            best = found

    def by_scale(self, tree: Tree, best: Mode) -> Mode:
        """Ever coarser proposals, until they pass the best."""
        count = tree.size
        while count > best.count:
            best = _better(best, self.merging(self.settle(tree.cut(count))))
            count = max(count // COARSER, 2 * (count > 2))
        return best

    def moves(self, mode: Mode) -> Iterator[Mode]:
        """Halve every community and merge back; or merge the best pair."""
        labels = self.arranged(mode.labels)
        for points in self.views if mode.count > 1 else ():
            yield self.merging(self.settle(2 * labels + halves(points, labels, self.rng)))
        if mode.count > max(2, self.evidence.reserved):
            yield self.settle(merged(self.evidence, labels, cautious=False))

    def merging(self, mode: Mode) -> Mode:
        """Make the merges that pay, for as long as the bound confirms them."""
        while True:
            labels = merged(self.evidence, self.arranged(mode.labels), cautious=True)
            if labels.max() + 1 == mode.memberships.shape[1]:
                return mode
            found = self.settle(labels)
            if found.score <= mode.score:
                return mode
            mode = found

    def compact(self, mode: Mode) -> Mode:
        """Without the communities that no node prefers."""
        while mode.count < mode.memberships.shape[1]:
            mode = self.settle(mode.labels)
        return mode

    def settle(self, labels: np.ndarray) -> Mode:
        return self.run(self.evidence, self.arranged(labels))

    def arranged(self, labels: np.ndarray) -> np.ndarray:
        return arranged(self.evidence, labels)


def arranged(evidence: Evidence, labels: np.ndarray) -> np.ndarray:
    """Labels in the model's order: each known label's community, and then the largest first."""
    labels, reserved = renumber(labels), evidence.reserved
    order = np.argsort(-np.bincount(labels, minlength=reserved), kind="stable")
    if not reserved:
        return np.argsort(order)[labels]
    from scipy.optimize import linear_sum_assignment

    known = evidence.known >= 0
    entries = np.ones(known.sum()), (evidence.known[known], labels[known])
    overlap = sparse.coo_array(entries, (reserved, len(order))).toarray()
    matched = linear_sum_assignment(overlap, maximize=True)[1]
    labels = np.argsort(np.r_[matched, order[~np.isin(order, matched)]])[labels]
    return renumber(np.where(known, evidence.known, labels))


def _better(first: Mode, second: Mode) -> Mode:
    return second if second.score > first.score else first
