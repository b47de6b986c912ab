"""What a method is given on a graph, and the runs that the variational ones share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...model.cells import renumber
from ...model.observations import Coded, KnownLabels
from ...model.scales import column_means, column_variances
from ...sparse_rows import indicator
from ..method import Inference, follow
from .evidence import Evidence, State
from .partitions import completed
from .proposals import Tree
from .search import Mode, Search, Settle

WAVERING = 4
"""The sweeps over which a bound that wavers is averaged."""

UNMOVED = 20
"""The communities that a method without moves starts with."""


@dataclass(frozen=True)
class GraphProblem:
    """A model bound to a graph, and where to start.

    Attributes:
        points: The embedding, from which partitions are proposed.
        start: Labels to start from, in place of those proposals.
        free: Whether communities may merge and split.
        largest: The most communities in a first proposal, if that has a limit.
    """

    evidence: Evidence
    points: np.ndarray
    seed: int
    progress: bool
    start: np.ndarray | None = None
    free: bool = True
    largest: int | None = None

    @cached_property
    def views(self) -> list[np.ndarray]:
        """The embedding, and the observations in standard units if there are any."""
        blocks = (b for b in self.evidence.model.observations if not isinstance(b, KnownLabels))
        values = [b.features(b.values) if isinstance(b, Coded) else b.values for b in blocks]
        if not values:
            return [self.points]
        table = np.hstack([np.reshape(each, (len(each), -1)) for each in values], dtype=float)
        table = np.nan_to_num((table - column_means(table)) / column_variances(table) ** 0.5)
        return [self.points, table.astype(np.float32)]

    def search(self, run: Settle, moves: bool = True, largest: int | None = None) -> Mode:
        """The best mode that a method's runs reach from proposals of ``largest`` communities."""
        from tqdm import tqdm

        rng, hidden = np.random.default_rng([self.seed, 2]), None if self.progress else True
        with tqdm(desc="Communities", unit=" runs", leave=False, disable=hidden) as bar:

            def counted(evidence: Evidence, labels: np.ndarray, most: int | None) -> Mode:
                bar.update()
                return run(evidence, labels, most)

            search = Search(self.evidence, counted, self.views, rng, self.largest or largest)
            if self.free and moves:
                return search.best(self.start)
            if self.start is None:
                return search.settle(Tree.of(self.points, rng).cut(self.largest or UNMOVED))
            return search.settle(self.start)

    def inference(self, mode: Mode) -> Inference:
        """A mode as a method's result."""
        memberships = with_runners_up(self.evidence, mode.memberships, mode.labels)
        factors = self.evidence.edge_factors(mode.state.update.q)
        return Inference(memberships, edge_factors=factors, log_evidence=mode.score, **mode.trace)

    def at(self, start: np.ndarray, free: bool) -> "GraphProblem":
        return replace(self, start=renumber(start), free=free)


def with_runners_up(
    evidence: Evidence, named: sparse.csr_array, labels: np.ndarray
) -> sparse.csr_array:
    """Probabilities whose rows sum to 1, by `completed`."""
    members = indicator(labels)
    return completed(named, members.T.tocsr() @ (evidence.adjacency @ members))


def until_settled(
    states: Iterator[State], margin: Callable[[State], float], most: int, name: str
) -> Mode:
    """Follow a run for at ``most`` so many sweeps, or until it settles.

    It has if its bound changes by less than the margin in a sweep, or on average over several.
    """

    def steps() -> Iterator[tuple[State, float]]:
        bounds: list[float] = []
        for state in states:
            yield state, state.bound
            bounds.append(state.bound)
            for span in (1, WAVERING):
                if len(bounds) >= 2 * span:
                    earlier, later = np.reshape(bounds[-2 * span :], (2, span)).mean(1)
                    if abs(later - earlier) < span * margin(state):
                        return

    return Mode(*follow(steps(), most, name, progress=False))
