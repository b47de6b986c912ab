"""Tables with one node in each row, from a file or from memory, aligned with a graph's nodes."""

import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .cells import MISSING, as_ids, contains, lookalikes
from .files import read_text
from .matching import match_ids, spelling
from .objects import is_instance
from .splitting import WHITESPACE, split_table
from .table import Table, is_number, named_columns, plain_name

ID_NAMES = {"id", "node", "nodeid", "nodes", "vertex", "vertexid"}
LABEL_NAMES = {"label", "class", "community", "group", "cluster", "category", "modularityclass"}
_BLANKS = MISSING | {"nan", "NaN"}


@dataclass(frozen=True)
class NodeTable:
    """The columns beside the ids.

    Attributes:
        positions: (rows,) each row's position among the graph's nodes, or -1.
        columns: The cells of each column, with None where a value is missing.
        text: The same columns as the file spelled them, or None for a table in memory.
    """

    origin: str
    ids: list[Hashable]
    positions: np.ndarray
    names: list[str]
    columns: list[list[Any]]
    text: Table | None = None

    def error(self, row: int, message: str) -> ValueError:
        return (
            self.text.error(row, message) if self.text else ValueError(f"{self.origin}: {message}")
        )

    def align(self, values: np.ndarray, n_nodes: int, missing: float) -> np.ndarray:
        """Put one value for each row into the order of the nodes. Repeated rows must agree."""
        rows = np.flatnonzero((self.positions >= 0) & (values != missing) & ~np.isnan(values))
        aligned = np.full(n_nodes, missing, values.dtype)
        aligned[self.positions[rows[::-1]]] = values[rows[::-1]]
        for row in rows[aligned[self.positions[rows]] != values[rows]][:1]:
            raise self.error(row, f"the node {self.ids[row]!r} has two different values; keep one")
        return aligned

    def categories(self, column: int, n_nodes: int) -> tuple[np.ndarray, list[Hashable]]:
        """Return each node's category, or -1, and the categories by first appearance."""
        cells = self.columns[column]
        try:
            names = list(
                dict.fromkeys(
                    cell
                    for cell, position in zip(cells, self.positions, strict=True)
                    if cell is not None and position >= 0
                )
            )
            values = as_ids(names) if self.text else names
            index = {value: code for code, value in enumerate(dict.fromkeys(values))}
            code_of = {name: index[value] for name, value in zip(names, values, strict=True)}
            codes = np.array([code_of.get(cell, -1) for cell in cells], np.int32)
        except TypeError:
            raise ValueError(f"{self.origin}: give each node one value, not a collection") from None
        if self.text and (pair := lookalikes(names)):
            warnings.warn(f"{self.origin}: {pair} count as different values", stacklevel=3)
        return self.align(codes, n_nodes, -1), list(index)


def read_node_table(source: Any, nodes: Sequence[Hashable], origin: str) -> NodeTable:
    """Read a path, a DataFrame, a Series, or a mapping from node to value.

    Warns of rows whose ids are no nodes, and refuses a table that has only such rows.
    """
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source), nodes)
    elif is_instance(source, "pandas", "DataFrame"):
        table = _from_frame(source, nodes, origin)
    elif is_instance(source, "pandas", "Series"):
        table = _from_frame(source.to_frame(), nodes, origin)
    elif isinstance(source, Mapping):
        ids = list(source)
        cells = [None if _is_nan(cell) else cell for cell in source.values()]
        table = NodeTable(origin, ids, match_ids(ids, nodes), ["value"], [cells])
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


def _id_column(names: Sequence[object], candidates: list[list], nodes: Sequence[Hashable]) -> int:
    """Choose the column with a usual name, or else the first, unless it holds no node."""
    named = named_columns(names, ID_NAMES)
    order = [*named, *(index for index in range(len(names)) if index not in named)]
    return next(
        (at for at in order if match_ids(candidates[at][:1000], nodes).max() >= 0), order[0]
    )


def _from_file(path: Path, nodes: Sequence[Hashable]) -> NodeTable:
    known = {spelling(node) for node in nodes}

    def is_header(cells: list[str]) -> bool:
        return bool(named_columns(cells, ID_NAMES)) and not known.intersection(cells)

    table = split_table(read_text(path), str(path), is_header)
    if len(table.columns) < 2:
        raise table.error(0, "each row must be a node and then its values; add the missing column")
    if table.delimiter == WHITESPACE and len(table.columns) > 2:
        table.check_even("separate cells with commas or tabs, or quote those that hold spaces")
    if _has_header(table, known):
        names, table = table.split_header()
    else:
        names = [f"column {index + 1}" for index in range(len(table.columns))]
    cells = [column.to_pylist() for column in table.columns]
    has_row_names = not names[0] and cells[0] in (
        [str(row + start) for row in range(len(table))] for start in (0, 1)
    )
    # Row numbers are ids only if nothing else is: pandas and R write them before the real ids.
    skipped = int(has_row_names and _holds_ids(names[1], cells[1], nodes) and len(names) > 2)
    candidates = [_cell_ids(column, known) for column in cells[skipped : skipped + 10]]
    id_column = skipped + _id_column(names[skipped : skipped + 10], candidates, nodes)
    if "" in cells[id_column]:
        raise table.error(cells[id_column].index(""), "the node is missing; add its id")
    ids = candidates[id_column - skipped]
    others = [at for at in range(len(names)) if at != id_column and (names[at] or at > id_column)]
    return NodeTable(
        table.origin,
        ids,
        match_ids(ids, nodes),
        [names[at] for at in others],
        [[None if cell in _BLANKS else cell for cell in cells[at]] for at in others],
        Table(table.origin, [table.columns[at] for at in others], table.lines, table.delimiter, []),
    )


def _has_header(table: Table, known: set[str]) -> bool:
    """A first row is data if it starts with a node or a number, or its last value recurs."""
    first = table.row(0)
    if first[0] not in known and (not first[0] or named_columns(first, ID_NAMES)):
        return True
    if first[-1] and contains(table.columns[-1][1:], first[-1]):
        return False
    is_named = bool(named_columns(first[1:], LABEL_NAMES | ID_NAMES))
    return is_named or not (first[0] in known or is_number(first[0]))


def _cell_ids(cells: list[str], known: set[str]) -> list[Hashable]:
    """Keep ids as typed if they are spelled as the nodes are; otherwise 7.0 means 7."""
    return list(cells) if known.issuperset(cells) else as_ids(cells)


def _holds_ids(name: object, cells: list, nodes: Sequence[Hashable]) -> bool:
    """Whether a column has a usual name for ids, or holds mostly nodes, each of them once."""
    if plain_name(name) in ID_NAMES:
        return True
    return len(set(map(str, cells))) == len(cells) and (match_ids(cells, nodes) >= 0).mean() > 0.5


def cells_of(frame: Any) -> list[list[Any]]:
    """The cells of each column of a DataFrame, with None where a value is missing."""
    return [column.to_numpy(object, na_value=None).tolist() for _, column in frame.items()]


def _from_frame(frame: Any, nodes: Sequence[Hashable], origin: str) -> NodeTable:
    """The ids are a column with a usual name, or the index, unless that only counts the rows."""
    if frame.empty:
        raise ValueError(f"{origin}: the table is empty")
    names = [str(name) for name in frame.columns]
    columns = cells_of(frame)
    id_columns = named_columns(names, ID_NAMES)
    counts_rows = frame.index.name is None and frame.index.dtype.kind == "i"
    if counts_rows and len(names) > 1 and _holds_ids(names[0], columns[0], nodes):
        id_columns.append(0)
    if id_columns and len(names) > 1:
        ids = columns.pop(id_columns[0])
        del names[id_columns[0]]
    else:
        ids = frame.index.tolist()
    return NodeTable(origin, ids, match_ids(ids, nodes), names, columns)
