"""Collects nodes and edges for the formats that declare them one by one."""

from array import array
from collections.abc import Sequence

import numpy as np

from .cells import as_ids
from .edges import Edges
from .files import MAX_NESTING


class Declarations:
    """Nodes by the key that edges refer to, each with an optional name, and edges in order."""

    def __init__(self, origin: str, weight_name: str | None) -> None:
        self.origin = origin
        self.weight_name = weight_name
        self.directed = False
        self.names: dict[str, str | None] = {}
        self._ends: list[str] = []
        self._weights = array("d")
        self._lines = array("q")
        self._is_weighted = False

    def error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.origin}, line {line}: {message}")

    def check_depth(self, line: int, open_elements: Sequence[object]) -> None:
        if len(open_elements) > MAX_NESTING:
            raise self.error(line, f"nested deeper than the limit of {MAX_NESTING}; flatten it")

    def add_node(self, line: int, key: str | None, name: str | None = None) -> None:
        if key is None:
            raise self.error(line, "a node has no id; give it one")
        if key in self.names:
            raise self.error(line, f"the node {key!r} is declared twice; give each its own id")
        self.names[key] = name

    def add_edge(
        self, line: int, source: str | None, target: str | None, weight: str | None
    ) -> None:
        if source is None or target is None:
            raise self.error(line, "an edge needs a source and a target; add the missing one")
        try:
            self._weights.append(float(weight) if weight else 1)
        except ValueError:
            raise self.error(
                line, f"the edge {source, target} has weight {weight!r}; write it as a number"
            ) from None
        self._is_weighted |= bool(weight)
        self._ends += source, target
        self._lines.append(line)

    def edges(self) -> Edges:
        """The nodes go by their names if each has its own, and otherwise by their keys."""
        index = {key: position for position, key in enumerate(self.names)}
        ends = np.array([index.get(key, -1) for key in self._ends], np.int32)
        if (ends < 0).any():
            end = int(np.argmin(ends))
            raise self.error(
                self._lines[end // 2], f"the node {self._ends[end]!r} is not declared; declare it"
            )
        if self.weight_name and not self._is_weighted:
            raise ValueError(f"{self.origin}: no edge has the attribute {self.weight_name!r}")
        names = [name for name in self.names.values() if name]
        spellings = (as_ids(names), names, as_ids(list(index)), list(index))
        nodes = next(ids for ids in spellings if len(set(ids)) == len(index))
        notes = []
        if names and len(set(names)) < len(index):
            notes.append("names repeat or are missing, so nodes go by their ids")
        weights = np.array(self._weights) if self._is_weighted else None
        return Edges(
            self.origin,
            list(nodes),
            ends[0::2],
            ends[1::2],
            weights,
            self.directed,
            notes,
            self._lines.__getitem__,
        )
