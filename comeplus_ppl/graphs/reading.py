"""``read_graph``: any supported input in, the compact graph out."""

import os
import sys
from typing import Any

import numpy as np
from scipy import sparse

from .graph import Graph, Reading


def read_graph(source: Any) -> Graph:
    """Read a path, a networkx graph, a matrix, an edge table or a list of edge tuples."""
    if isinstance(source, Graph):
        return source
    networkx, pandas = sys.modules.get("networkx"), sys.modules.get("pandas")
    if sparse.issparse(source) or (
        isinstance(source, np.ndarray) and source.shape[0] == source.shape[1]
    ):
        matrix = sparse.coo_array(source)
        return _assemble(list(range(matrix.shape[0])), matrix.row, matrix.col, matrix.data)
    index: dict = {}
    if networkx and isinstance(source, networkx.Graph):
        index = {node: position for position, node in enumerate(source)}
        rows = list(source.edges(data="weight", default=1))
    elif pandas and isinstance(source, pandas.DataFrame):
        rows = list(source.itertuples(index=False))
    elif isinstance(source, str | os.PathLike):
        rows = np.loadtxt(source, dtype=np.int64, usecols=(0, 1)).tolist()
    else:
        rows = source.tolist() if isinstance(source, np.ndarray) else list(source)
    ends = np.array([index.setdefault(node, len(index)) for row in rows for node in row[:2]])
    weights = np.array([row[2] if len(row) > 2 else 1 for row in rows])
    return _assemble(list(index), ends[0::2], ends[1::2], weights)


def _assemble(nodes: list, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Graph:
    keep = (sources != targets) & (weights != 0)
    if not keep.any():
        raise ValueError("the graph has no edges")
    shape = (len(nodes), len(nodes))
    arcs = sparse.csr_array((weights[keep].astype(float), (sources[keep], targets[keep])), shape)
    adjacency = arcs.maximum(arcs.T)
    return Graph(nodes, adjacency, Reading(len(nodes), adjacency.nnz // 2))
