"""Scoring a table of communities against known labels."""

from pathlib import Path

import numpy as np

from ..graphs.labels import read_labels
from ..graphs.readers.files import read_bytes
from ..graphs.readers.names import ID_NAMES, LABEL_NAMES, named_columns
from ..graphs.readers.options import Options
from ..graphs.readers.tables import read_table
from .writers import HEADER, as_cell, from_cell


def read_communities(path: Path) -> tuple[list[str], list[str]]:
    """The nodes and communities of a communities.csv, or of any table that starts with those."""
    table = read_table(path, str(path), Options())
    if len(table.columns) < 2:
        raise table.error(0, "each row must be a node and its community; add the missing column")
    id_columns = named_columns(table.names, ID_NAMES)
    label_columns = named_columns(table.names, LABEL_NAMES)
    cells = list(map(str, table.cells((id_columns or [0])[0])))
    communities = list(map(str, table.cells((label_columns or [1])[0])))
    if "" in communities:
        raise table.error(communities.index(""), "the community is missing; add it")
    table.check_distinct(cells, "a row")
    return list(map(from_cell, cells)), communities


def evaluate(
    nodes: list[str], communities: list[str], labels: Path, column: str | None = None
) -> dict[str, float]:
    """Counts and scores of agreement, over the nodes that have a label."""
    from sklearn import metrics

    if HEADER.encode() in read_bytes(labels)[0][: len(HEADER) + 3]:  # another fit's communities
        nodes = list(map(as_cell, nodes))
    known = read_labels(labels, nodes, column=column).codes
    truth, found = known[known >= 0], np.unique(communities, return_inverse=True)[1][known >= 0]
    return {
        "nodes": len(nodes),
        "labelled": len(truth),
        "labels": len(np.unique(truth)),
        "communities": len(np.unique(found)),
        "AMI": float(metrics.adjusted_mutual_info_score(truth, found)),
        "NMI": float(metrics.normalized_mutual_info_score(truth, found)),
        "ARI": float(metrics.adjusted_rand_score(truth, found)),
    }
