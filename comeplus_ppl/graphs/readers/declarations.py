"""Collects nodes and edges from the formats and objects that declare them one by one."""

from array import array
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from .cells import as_ids
from .edges import Edges
from .files import MAX_NESTING
from .names import unused_note
from .options import Options
from .sides import with_sides

_BOOKKEEPING = {"id", "key", "networkx_key"}


class Declarations:
    """Nodes by the key that edges refer to, each with an optional name, and edges in order.

    In text, keys may stand for integers and the names of attributes are in lower case. Objects have
    no lines, so theirs are 0.
    """

    def __init__(
        self,
        origin: str,
        options: Options,
        is_text: bool = False,
        weight_names: Sequence[str] = ("weight",),
    ) -> None:
        self.origin, self.options, self.is_text = origin, options, is_text
        chosen = options.weight_name
        self.weight_names = [chosen.lower() if is_text else chosen] if chosen else weight_names
        self.directed = False
        self.names: dict[Hashable, Any] = {}
        self.sides: dict[Hashable, Any] = {}
        self.ends: list[Hashable] = []
        self.values: list[Mapping] = []
        self._lines = array("q")

    def place(self, line: int) -> str:
        return f"{self.origin}, line {line}" if line else self.origin

    def error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.place(line)}: {message}")

    def check_depth(self, line: int, open_elements: Sequence[object]) -> None:
        if len(open_elements) > MAX_NESTING:
            raise self.error(line, f"nested deeper than the limit of {MAX_NESTING}; flatten it")

    def add_node(self, line: int, key: Hashable, name: Any = None, side: Any = None) -> None:
        if key is None:
            raise self.error(line, "a node has no id; give it one")
        if key in self.names:
            raise self.error(line, f"the node {key!r} is declared twice; give each its own id")
        self.names[key] = name
        if side is not None:
            self.sides[key] = side

    def add_edge(self, line: int, source: Hashable, target: Hashable, values: Mapping) -> None:
        if source is None or target is None:
            raise self.error(line, "an edge needs a source and a target; add the missing one")
        self.ends += source, target
        self._lines.append(line)
        self.values.append(values)

    def edges(self) -> Edges:
        """The nodes go by their names if each has its own, and otherwise by their keys."""
        index: dict[Any, int] = {key: position for position, key in enumerate(self.names)}
        ends = np.fromiter(map(index.get, self.ends, repeat(-1)), np.int32)
        if (ends < 0).any():
            end = int(np.argmin(ends))
            raise self.error(
                self._lines[end // 2], f"the node {self.ends[end]!r} is not declared; declare it"
            )
        names = [name for name in self.names.values() if name not in (None, "")]
        spellings = [as_ids(names), names, as_ids(list(index))] if self.is_text else [names]
        nodes = next(ids for ids in [*spellings, list(index)] if len(set(ids)) == len(index))
        attributes = dict.fromkeys(chain.from_iterable(self.values))
        used = next((name for name in self.weight_names if name in attributes), None)
        unused = [name for name in attributes if name != used and name not in _BOOKKEEPING]
        notes = unused_note("edge attributes", unused)
        if names and len(set(names)) < len(index):
            notes.append("names repeat or are missing, so nodes go by their ids")
        if self.options.weight_name and used is None:
            raise self.error(0, f"no edge has the attribute {self.options.weight_name!r}")
        weights = self._weights(used) if used and self.options.weight is not False else None
        edges = Edges(
            *(self.origin, list(nodes), ends[0::2], ends[1::2], weights, self.directed, notes),
            place_of=lambda edge: self.place(self._lines[edge] if self._lines else 0),
        )
        return with_sides(edges, list(map(self.sides.get, index)), self.options.bipartite)

    def _weights(self, name: str) -> np.ndarray | None:
        given: list[Any] = [values.get(name) for values in self.values]
        missing = np.array([weight is None or weight == "" for weight in given])
        weights = np.ones(len(given))
        for edge in np.flatnonzero(~missing).tolist():
            try:
                weights[edge] = float(given[edge])
            except (TypeError, ValueError, OverflowError):
                pair = tuple(self.ends[2 * edge : 2 * edge + 2])
                raise self.error(
                    self._lines[edge] if self._lines else 0,
                    f"the edge {pair} has weight {given[edge]!r:.50}; give it a numeric weight",
                ) from None
        return None if missing.all() else np.ma.array(weights, mask=missing)
