"""Categorical and continuous attributes of a graph's nodes."""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .readers.names import find_column
from .readers.node_tables import NodeTable, read_node_table
from .readers.table import NUMERIC


@dataclass(frozen=True, eq=False)
class Attributes:
    """Arrays whose rows follow the graph's nodes.

    Attributes:
        continuous: (nodes, continuous columns) float64, NaN where missing.
        categorical: (nodes, categorical columns) int32 positions in the column's list in
            ``categories``, -1 where missing.
    """

    continuous: np.ndarray
    continuous_names: list[str]
    categorical: np.ndarray
    categorical_names: list[str]
    categories: list[list[Hashable]]


def read_attributes(
    source: Any, nodes: Sequence[Hashable], *, categorical: Collection[str] = ()
) -> Attributes:
    """Read a table with a column of node ids and a column for each attribute.

    Columns of numbers with more than two values are continuous, and the others categorical.
    Columns that cannot tell groups apart (empty, constant, or a different text for every node)
    are left out, with a warning.

    Args:
        source: A path, a DataFrame, a Series, or a mapping from node to one value.
        nodes: The graph's ids. A row whose id is not among them is left out, with a warning.
        categorical: The names of columns whose numbers are codes of categories.
    """
    return typed(read_node_table(source, nodes, "attributes"), len(nodes), categorical)


def typed(table: NodeTable, n_nodes: int, categorical: Collection[str] = ()) -> Attributes:
    """Sort a table's columns into continuous and categorical ones."""
    coded = {find_column(name, table.names, table.origin) for name in categorical}
    numeric: dict[int, np.ndarray] = {}
    discrete: dict[int, tuple[np.ndarray, list[Hashable]]] = {}
    useless = []
    for column, name in enumerate(table.names):
        codes, categories = table.categories(column, n_nodes)
        numbers = None if column in coded else _numbers(table, column)
        if numbers is not None and len(categories) > 2:
            numeric[column] = table.align(numbers, n_nodes, np.nan)
        elif len(categories) < 2 or len(categories) == np.count_nonzero(codes >= 0) > 4:
            useless.append(name)
        else:
            discrete[column] = codes, categories
    if not numeric and not discrete:
        raise ValueError(f"{table.origin}: no column of {useless[:20]} can tell groups apart")
    if useless:
        warnings.warn(
            f"{table.origin}: {len(useless):,} columns, such as {useless[:3]}, were left out, "
            "because they are empty, constant, or a different text for every node",
            stacklevel=2,
        )
    return Attributes(
        np.array(list(numeric.values()), np.float64).reshape(-1, n_nodes).T,
        [table.names[column] for column in numeric],
        np.array([codes for codes, _ in discrete.values()], np.int32).reshape(-1, n_nodes).T,
        [table.names[column] for column in discrete],
        [categories for _, categories in discrete.values()],
    )


def _numbers(table: NodeTable, column: int) -> np.ndarray | None:
    """Parse a column of numbers. In a file, a few words among numbers are typing errors."""
    values, name = table.values, table.names[column]
    if values.kind(column) not in (*NUMERIC, "mixed" if values.delimiter else ""):
        return None
    fix = "correct it, leave it empty, or pass --categorical or read_attributes(categorical=)"
    numbers = np.ma.filled(values.numbers(column, fix), np.nan)
    for row in np.flatnonzero(np.isinf(numbers))[:1]:
        raise values.error(row, f"{name!r} of node {table.ids[row]!r} is infinite; leave it empty")
    return numbers
