"""A graph's connected components, which are divided into communities one by one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..sparse_rows import normalised, row_argmax
from .edges import Edges

SMALLEST_SHARE = 0.01
"""A component with less than this share of the linked nodes is one community."""


class Part(NamedTuple):
    """A component that is large enough to divide: its nodes' positions, and its edges."""

    nodes: np.ndarray
    edges: Edges


class Components(NamedTuple):
    """Each node's component, and the components to divide, the largest first."""

    labels: np.ndarray
    parts: list[Part]

    @classmethod
    def of(cls, adjacency: csr_array) -> "Components":
        # The matrix is symmetric, so its strong components are the same and need no transpose.
        count, labels = connected_components(adjacency, connection="strong")
        sizes = np.bincount(labels)
        least = min(SMALLEST_SHARE * sizes[sizes > 1].sum(), sizes.max())
        large = np.flatnonzero(sizes >= max(least, 2))
        large = large[np.argsort(-sizes[large], kind="stable")][: round(1 / SMALLEST_SHARE)]
        parts = []
        for component in large:
            nodes = np.flatnonzero(labels == component)
            parts.append(
                Part(nodes, Edges.of(adjacency[nodes][:, nodes] if count > 1 else adjacency))
            )
        return cls(labels.astype(np.int64), parts)

    @property
    def divided(self) -> np.ndarray:
        """Whether each node is in one of ``parts``."""
        return np.isin(self.labels, [self.labels[part.nodes[0]] for part in self.parts])

    def check_count(self, count: int) -> None:
        """Refuse a number of communities that no partition within the components has."""
        fewest = self.labels.max() + 1
        most = fewest + sum(len(part.nodes) - 1 for part in self.parts)
        if not (isinstance(count, int | np.integer) and fewest <= count <= most):
            reason = f"; no community spans two of the {fewest:,} components" if fewest > 1 else ""
            raise ValueError(
                f"{count!r} communities were asked for; give from {fewest:,} to {most:,}{reason}"
            )

    def assemble(self, divisions: Iterable[csr_array]) -> csr_array:
        """Join the memberships within each part, and one community for every other component."""
        whole = np.flatnonzero(~self.divided)
        entries = [(np.ones(len(whole)), whole, self.labels[whole])]
        width = self.labels.max() + 1
        for part, division in zip(self.parts, divisions, strict=True):
            found = division.tocoo()
            entries.append((found.data, part.nodes[found.row], found.col + width))
            width += found.shape[1]
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return self.tidy(csr_array((values, (rows, columns)), shape=(len(self.labels), width)))

    def tidy(self, memberships: csr_array) -> csr_array:
        """Keep the communities that are some node's best, number them by size, and renormalise.

        Equal sizes go by first member, but undivided components come last where they can.
        """
        labels = row_argmax(memberships)
        used, first, sizes = np.unique(labels, return_index=True, return_counts=True)
        in_part = np.isin(used, labels[self.divided])
        trailing = ~in_part & (sizes <= sizes[in_part].min())
        order = used[np.lexsort((first, trailing, -sizes))]
        return normalised(memberships[:, order].sorted_indices())
