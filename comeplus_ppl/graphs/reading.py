"""``read_graph``: any supported input in, the compact graph out."""

import os
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .cells import as_ids
from .columns import Options
from .edge_lists import NETWORKX_ADJLIST, read_adjacency_list, read_edge_list, read_text_matrix
from .edges import Edges, build_graph
from .files import NPY_MAGIC, ZIP_MAGIC, as_text, read_bytes
from .gml import read_gml
from .graph import Graph
from .markup import read_markup
from .matching import match_ids, spelling
from .matrices import from_matrix, load_numpy, read_matlab, read_matrix_market
from .objects import from_object
from .pajek import read_pajek

_TEXT_READERS = {
    "edgelist": read_edge_list,
    "adjlist": read_adjacency_list,
    "matrix": read_text_matrix,
    "gml": read_gml,
    "pajek": read_pajek,
}
FORMATS = (*_TEXT_READERS, "graphml", "gexf", "mtx", "mat", "npz", "npy")
_SUFFIXES = {f".{name}": name for name in ("adjlist", "gml", "graphml", "gexf", "mat")}
_SUFFIXES |= {".adj": "adjlist"}
_JSON_OR_DOT = rb'\s*(\{\s*"|\[\s*[\[{]|(/\*.*\s+)?(strict )?(di)?graph\b[^\n{]*\{\s*\n)'
_SIGNATURES = {
    "npy": re.escape(NPY_MAGIC),
    "npz": re.escape(ZIP_MAGIC) + rb"(?s:.){26}\w+\.npy",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "graphml": rb"\s*<(\?xml|!--|!DOCTYPE|graphml|gexf)",
    "mtx": rb"(?i)\s*%+ *MatrixMarket",
    "pajek": rb"(?i)(\s*+%.*+)*+\s*\*(vertices|network)\b",
    "gml": rb"(?i)(\s*+(#|creator\s|version\s).*+)*+\s*graph\s*\[",
    "adjlist": NETWORKX_ADJLIST,
}


def read_graph(
    source: Any,
    *,
    format: str | None = None,
    columns: Sequence[str | int] | None = None,
    weight: str | int | bool | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
) -> Graph:
    """Read a graph as undirected and weighted. The options only settle what is ambiguous.

    Args:
        source: A path, a networkx graph, a SciPy or NumPy adjacency matrix, a pandas or NumPy
            edge table, a dict of neighbours, edge tuples, or a ``Graph``.
        format: One of ``FORMATS``. By default the file's content and name tell.
        columns: The columns of the source and the target, by name or by number from 1.
        weight: The column, edge attribute or MATLAB variable with the weights, or False to give
            every edge weight 1.
        header: Whether the first row names the columns.
        delimiter: The character between cells. A space stands for any whitespace.

    Raises:
        ValueError: If the input is malformed, ambiguous, too large or without edges.
    """
    if isinstance(source, Graph) and weight is not False:
        return source
    return build_graph(_read_edges(source, format, Options(columns, weight, header, delimiter)))


def read_new_edges(
    source: Any, nodes: Sequence[Hashable], format: str | None = None, **options: Any
) -> Graph:
    """Read edges that extend a graph, with the options of ``read_graph``.

    Returns:
        A graph of these edges alone. Its nodes are ``nodes``, in their order, and then the new
        ones. New ids from a file are ints or strings as the old ones are.
    """
    known = {spelling(node) for node in nodes}
    edges = _read_edges(source, format, Options(**options, known=known))
    positions = match_ids(edges.nodes, nodes)
    is_new = positions < 0
    new_nodes = [edges.nodes[index] for index in np.flatnonzero(is_new)]
    if isinstance(source, str | os.PathLike):
        texts = [str(node) for node in new_nodes]
        numbers = as_ids(texts)
        stay_new = len(set(numbers).difference(nodes)) == len(texts)
        new_nodes = numbers if stay_new and isinstance(nodes[0], int) else [*texts]
    positions[is_new] = len(nodes) + np.arange(len(new_nodes))
    sources, targets = positions[edges.sources], positions[edges.targets]
    return build_graph(replace(edges, nodes=[*nodes, *new_nodes], sources=sources, targets=targets))


def _read_edges(source: Any, format: str | None, options: Options) -> Edges:
    if isinstance(source, Graph):
        edges = from_matrix(source.adjacency, "the graph", source.nodes)
    elif isinstance(source, str | os.PathLike):
        edges = _read_file(Path(source), format, options)
    else:
        edges = from_object(source, options)
    return replace(edges, weights=None) if options.weight is False else edges


def _read_file(path: Path, format: str | None, options: Options) -> Edges:
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    data = read_bytes(path)
    format = format or _guess_format(data, path)
    if format in ("graphml", "gexf"):
        return read_markup(data, str(path), options)
    if format in ("npz", "npy"):
        return from_object(load_numpy(data, path), options, str(path))
    if format == "mat":
        return read_matlab(data, path, options.weight_name)
    text = as_text(data, path)
    del data
    if format == "mtx":
        return read_matrix_market(text, path)
    return _TEXT_READERS[format](text, str(path), options)


def _guess_format(data: bytes, path: Path) -> str:
    start = (
        data[:10_000].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    if re.match(_JSON_OR_DOT, start):
        raise ValueError(f"{path}: JSON and DOT are not supported; write GraphML or an edge list")
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return format
    suffixes = [_SUFFIXES.get(suffix.lower()) for suffix in path.suffixes[-2:]]
    return next(filter(None, suffixes), "edgelist")
