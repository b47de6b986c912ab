"""Tables with one node in each row, from a file or from memory, aligned with a graph's nodes."""

import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .cells import HEAD, MISSING, lookalikes
from .matching import match_ids, spelling
from .names import ID_NAMES, is_row_name, named_columns
from .options import Options
from .splitting import WHITESPACE
from .table import Table
from .tables import is_frame, read_table

_BLANKS = MISSING | {"nan", "NaN"}


@dataclass(frozen=True)
class NodeTable:
    """The columns beside the ids, and each row's position among the graph's nodes, or -1."""

    values: Table
    ids: list[Hashable]
    positions: np.ndarray

    @property
    def origin(self) -> str:
        return self.values.origin

    @property
    def names(self) -> list[str]:
        return list(map(str, self.values.names))

    def align(self, values: np.ndarray, n_nodes: int, missing: float) -> np.ndarray:
        """Put one value for each row into the order of the nodes. Repeated rows must agree."""
        rows = np.flatnonzero((self.positions >= 0) & (values != missing) & ~np.isnan(values))
        aligned = np.full(n_nodes, missing, values.dtype)
        aligned[self.positions[rows[::-1]]] = values[rows[::-1]]
        for row in rows[aligned[self.positions[rows]] != values[rows]][:1]:
            raise self.values.error(
                row, f"the node {self.ids[row]!r} has two different values; keep one"
            )
        return aligned

    def categories(self, column: int, n_nodes: int) -> tuple[np.ndarray, list[Hashable]]:
        """Return each node's category, or -1, and the categories by first appearance."""
        is_text = bool(self.values.delimiter)
        cells = [
            None if position < 0 or (cell in _BLANKS if is_text else _is_nan(cell)) else cell
            for cell, position in zip(self.values.cells(column), self.positions, strict=True)
        ]
        try:
            names = [cell for cell in dict.fromkeys(cells) if cell is not None]
        except TypeError:
            raise ValueError(f"{self.origin}: give each node one value, not a collection") from None
        index: dict[Hashable, int] = {}  # 7 and 7.0 are one category
        codes = [index.setdefault(value, len(index)) for value in self.values.ids(names)]
        code_of = {None: -1, **dict(zip(names, codes, strict=True))}
        for pair in lookalikes(names) if is_text else ():
            warnings.warn(f"{self.origin}: {pair} count as different values", stacklevel=3)
        return self.align(np.fromiter(map(code_of.get, cells), np.int32), n_nodes, -1), list(index)


def read_node_table(source: Any, nodes: Sequence[Hashable], origin: str) -> NodeTable:
    """Read a path, a frame, a Series, or a mapping from node to value.

    Warns of rows whose ids are no nodes, and refuses a table that has only such rows.
    """
    if isinstance(source, Mapping):
        ids, cells = list(source), np.fromiter(source.values(), object)
        table = NodeTable(Table(origin, [cells], ids, header=["value"]), ids, match_ids(ids, nodes))
    elif isinstance(source, str | os.PathLike) or is_frame(source):
        known = {spelling(node) for node in nodes}
        table = _keyed(read_table(source, origin, Options(known=known)), nodes, known)
    else:
        raise ValueError(
            f"{origin}: must be a path, a DataFrame or a mapping from node to value, not "
            f"{type(source).__name__}"
        )
    unknown = [table.ids[row] for row in np.flatnonzero(table.positions < 0)]
    if len(unknown) == len(table.ids):
        raise ValueError(
            f"{table.origin}: none of its ids, such as {unknown[:3]}, is a node of the graph; use "
            f"the graph's ids, such as {list(nodes[:3])}"
        )
    if unknown:
        warnings.warn(
            f"{table.origin}: {len(unknown):,} of {len(table.ids):,} rows were left out, because "
            f"their ids, such as {unknown[:3]}, are not nodes of the graph",
            stacklevel=3,
        )
    return table


def _is_nan(cell: object) -> bool:
    return isinstance(cell, float | np.floating) and bool(np.isnan(cell))


def _keyed(table: Table, nodes: Sequence[Hashable], known: set[str]) -> NodeTable:
    """The ids are the column with a usual name, or else the first that holds nodes."""
    if table.delimiter == WHITESPACE and len(table.columns) > 2:
        table.check_even("separate cells with commas or tabs, or quote those that hold spaces")
    names = table.header or [f"column {at + 1}" for at in range(len(table.columns))]
    if not table.delimiter and not is_row_name(names[0]) and not table.axes[0]:
        table = replace(table, index=np.arange(len(table))).with_index()
        names = table.names
    if len(names) < 2:
        raise table.error(0, "each row must be a node and then its values; add the missing column")

    def ids_in(column: int, stop: int | None = None) -> list[Hashable]:
        cells = table.cells(column, stop)  # as typed if the nodes are; otherwise 7.0 means 7
        return cells if not table.delimiter or known.issuperset(cells) else table.ids(cells)

    def share_of_nodes(column: int) -> float:
        return float(np.mean([spelling(node) in known for node in ids_in(column, HEAD)]))

    order = [*named_columns(names, ID_NAMES), *range(min(len(names), 10))]
    # Row numbers are ids only if nothing else is: pandas and R write them before the real ids.
    if is_row_name(names[0]) and len(names) > 2 and table.kind(0) == "whole":
        is_count = table.ids(table.cells(0)) in ([*range(len(table))], [*range(1, len(table) + 1)])
        if (is_count or not table.delimiter) and table.is_distinct(1) and share_of_nodes(1) > 0.5:
            order.insert(order.index(0), 1)
    column = next((at for at in order if share_of_nodes(at)), order[0])
    ids = ids_in(column)
    if "" in ids:
        raise table.error(ids.index(""), "the node is missing; add its id")
    others = [at for at, name in enumerate(names) if at != column and (at or not is_row_name(name))]
    values = replace(
        table, columns=[table.columns[at] for at in others], header=[names[at] for at in others]
    )
    return NodeTable(values, ids, match_ids(ids, nodes))
