"""Known labels for some or all of a graph's nodes."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .readers.names import LABEL_NAMES, find_column, named_columns
from .readers.node_tables import read_node_table


class Labels(NamedTuple):
    """Node i has the label ``names[codes[i]]``, or none if ``codes[i]`` is -1."""

    codes: np.ndarray
    names: list[Hashable]


def read_labels(source: Any, nodes: Sequence[Hashable], *, column: str | None = None) -> Labels:
    """Read one label for each of some nodes.

    Args:
        source: A file of ``node,label`` rows, a mapping, a Series or a DataFrame.
        nodes: The graph's ids. A row whose id is not among them is left out, with a warning.
        column: The name of the labels' column, where several could hold them.
    """
    table = read_node_table(source, nodes, "labels")
    if column is not None:
        choices = [find_column(column, table.names, table.origin)]
    else:
        choices = named_columns(table.names, LABEL_NAMES) or list(range(len(table.names)))
    if len(choices) != 1:
        raise ValueError(
            f"{table.origin}: it is ambiguous which of {table.names[:20]} holds the labels; keep "
            "only the nodes and their labels, or name it with --label-column or "
            "read_labels(column=)"
        )
    labels = Labels(*table.categories(choices[0], len(nodes)))
    if not labels.names:
        raise ValueError(f"{table.origin}: no node of the graph has a label; fill in the column")
    return labels
