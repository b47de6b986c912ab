"""Matching the ids of a second input to a graph's nodes."""

import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np


def spelling(node: Hashable) -> str:
    """An id as a text file holds it."""
    return unicodedata.normalize("NFC", str(node))


def match_ids(ids: Sequence[Hashable], nodes: Sequence[Hashable]) -> np.ndarray:
    """Return each id's position in ``nodes``, or -1.

    An id that is no node matches the node that is spelled the same, since a file cannot tell
    ``7`` from ``"7"``. It does not if that node is also among the ids.
    """
    index = {node: position for position, node in enumerate(nodes)}
    positions = [index.get(node, -1) for node in ids]
    if -1 in positions:
        taken = set(positions)
        spelled = {spelling(node): at for node, at in index.items() if at not in taken}
        positions = [
            at if at >= 0 else spelled.get(spelling(node), -1)
            for node, at in zip(ids, positions, strict=True)
        ]
    return np.array(positions, np.int32)
