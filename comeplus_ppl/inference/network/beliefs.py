"""Each node's probabilities, for the few communities that it may be in."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .links import inlined, kernel


class Beliefs(NamedTuple):
    """The communities that each node names, and their probabilities.

    Attributes:
        lengths: (nodes,) how many it names.
        names, shares: (nodes, most) which, and how probable each is.
    """

    lengths: np.ndarray
    names: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, most: int, share: np.ndarray | float) -> "Beliefs":
        """Each node names its label alone."""
        names, shares = np.zeros((len(labels), most), np.int32), np.zeros((len(labels), most))
        names[:, 0], shares[:, 0] = labels, share
        return cls(np.ones(len(labels), np.int32), names, shares)

    def matrix(self, count: int) -> sparse.csr_array:
        """As (nodes, count)."""
        longest = self.lengths.max()
        named = np.arange(longest) < self.lengths[:, None]
        offsets = np.pad(self.lengths.cumsum(), (1, 0))
        entries = self.shares[:, :longest][named], self.names[:, :longest][named], offsets
        return sparse.csr_array(entries, (len(self.lengths), count))


@inlined
def name(
    lengths: np.ndarray, names: np.ndarray, shares: np.ndarray, node: int, k: int, share: float
) -> None:
    """Add a community to a node's list. If that is full, it replaces the least, or is left out."""
    place = lengths[node]
    if place < names.shape[1]:
        names[node, place], shares[node, place], lengths[node] = k, share, place + 1
    else:
        _replace_least(names, shares, node, k, share)


@kernel
def _replace_least(names: np.ndarray, shares: np.ndarray, node: int, k: int, share: float) -> None:
    place = 0
    for other in range(1, names.shape[1]):
        if shares[node, other] < shares[node, place]:
            place = other
    if share > shares[node, place]:
        names[node, place], shares[node, place] = k, share
