"""Edges from objects in memory, whose ids are kept as they are."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .cells import is_whole, number_integers
from .columns import Options, ambiguous_ends, choose_ends, choose_weight, unused_note
from .edges import Edges
from .matrices import from_matrix, looks_like_adjacency


def is_instance(value: object, module: str, name: str) -> bool:
    """``isinstance`` without the import: if the module is not loaded, nothing has its type."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def from_object(source: Any, options: Options, origin: str = "the graph") -> Edges:
    """List the edges of a networkx graph, a matrix, a table, a dict of neighbours or tuples."""
    if sparse.issparse(source):
        return from_matrix(source, origin)
    if is_instance(source, "networkx", "Graph"):
        rows = source.edges(data=options.weight_name or "weight")
        return _from_rows(rows, origin, options, nodes=source, directed=source.is_directed())
    if is_instance(source, "pandas", "DataFrame"):
        return _from_frame(source, origin, options)
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source), origin, options)
    if isinstance(source, Mapping):
        return _from_rows(_neighbour_rows(source, origin), origin, options, nodes=source)
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return _from_rows(source, origin, options)
    raise ValueError(
        f"cannot read a graph from {type(source).__name__}; pass a path, a networkx graph, an "
        "adjacency matrix, an edge table or a list of edges"
    )


def _neighbour_rows(source: Mapping, origin: str) -> Iterable[tuple]:
    for node, neighbours in source.items():
        if isinstance(neighbours, Mapping):
            yield from ((node, *entry) for entry in neighbours.items())
        elif isinstance(neighbours, Iterable) and not isinstance(neighbours, str):
            yield from ((node, neighbour) for neighbour in neighbours)
        else:
            raise ValueError(f"{origin}: {node!r} must map to its neighbours, not {neighbours!r}")


def _from_rows(
    rows: Iterable,
    origin: str,
    options: Options,
    nodes: Iterable[Hashable] = (),
    directed: bool = False,
) -> Edges:
    """Read (source, target) and (source, target, weight or dict of attributes) rows."""
    index = {node: position for position, node in enumerate(nodes)}
    ends: list[int] = []
    weights: list[float] = []
    is_weighted = False
    for row in rows:
        try:
            source, target, *rest = [row] if isinstance(row, str) else row
            (weight,) = rest if rest and options.weight is not False else [None]
            if isinstance(weight, Mapping):
                weight = weight.get(options.weight_name or "weight")
            ends += index.setdefault(source, len(index)), index.setdefault(target, len(index))
            weights.append(1 if weight is None else float(weight))
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"{origin}: the edge {row!r:.200} must be two hashable ids and, at most, a "
                "numeric weight"
            ) from None
        is_weighted |= weight is not None
    if any(node is None or (isinstance(node, float) and np.isnan(node)) for node in index):
        raise ValueError(f"{origin}: a node is None or NaN; drop the edges that lack an end")
    if options.weight_name and not is_weighted:
        raise ValueError(f"{origin}: no edge has the attribute {options.weight_name!r}")
    sources, targets = np.array(ends, np.int32).reshape(-1, 2).T
    return Edges(
        origin, list(index), sources, targets, np.array(weights) if is_weighted else None, directed
    )


def _from_columns(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, origin: str
) -> Edges:
    are_integers = all(
        ends.dtype.kind in "iu" and np.can_cast(ends.dtype, np.int64) for ends in (sources, targets)
    )
    if len(sources) and are_integers and (weights is None or weights.dtype.kind in "biuf"):
        weights = None if weights is None else weights.astype(np.float64)
        return Edges(origin, *number_integers(sources, targets), weights)
    columns = [column.tolist() for column in (sources, targets, weights) if column is not None]
    return _from_rows(zip(*columns, strict=True), origin, Options())


def _from_array(array: np.ndarray, origin: str, options: Options) -> Edges:
    if array.ndim != 2:
        raise ValueError(f"{origin}: an array of edges or weights has two axes, not {array.shape}")
    if array.dtype.kind in "biuf" and options.columns is None and looks_like_adjacency(array):
        return from_matrix(array, origin)
    if len(array) == 2 and array.shape[1] > 3:  # one edge in each column, as PyTorch Geometric has
        array = array.T
    if array.shape[1] not in (2, 3) and options.columns is None:
        raise ValueError(
            f"{origin}: an array of shape {array.shape} is neither a square matrix nor rows of "
            "(source, target) or (source, target, weight)"
        )
    names = [""] * array.shape[1]
    source, target, _ = choose_ends(names, options, origin)
    weight, _ = choose_weight(names, (source, target), options, origin)
    ends = array[:, [source, target]]
    if ends.dtype.kind == "f" and is_whole(ends):
        ends = ends.astype(np.int64)
    return _from_columns(
        ends[:, 0], ends[:, 1], None if weight is None else array[:, weight], origin
    )


def _from_frame(frame: Any, origin: str, options: Options) -> Edges:
    names = list(frame.columns)
    if options.columns is None and names and names == list(frame.index):
        values = frame.to_numpy()
        is_named = names != list(range(len(names)))
        if values.dtype.kind in "biuf" and (is_named or looks_like_adjacency(values)):
            return from_matrix(values, origin, names)
    source, target, ends_are_guessed = choose_ends(names, options, origin)
    weight, is_guessed = choose_weight(names, (source, target), options, origin)
    if weight is not None and is_guessed and frame.dtypes.iloc[weight].kind not in "iuf":
        weight = None
    ends = frame.iloc[:, [source, target]]
    incomplete = ends.isna().any(axis=1)
    if incomplete.any():
        raise ValueError(f"{origin}: row {incomplete.idxmax()} lacks a node; fill it or drop it")
    weights = None
    if weight is not None:
        column = frame.iloc[:, weight]
        is_plain = isinstance(column.dtype, np.dtype)  # where NaN is a value, not a missing one
        weights = column.to_numpy() if is_plain else column.to_numpy(object, na_value=None)
    sources, targets = (_ids(ends.iloc[:, side]) for side in (0, 1))
    edges = _from_columns(sources, targets, weights, origin)
    if ends_are_guessed and weight is None and not np.isin(edges.sources, edges.targets).any():
        raise ambiguous_ends(origin)
    edges.notes.extend(unused_note(names, (source, target, weight)))
    return edges


def _ids(column: Any) -> np.ndarray:
    return column.to_numpy() if column.dtype.kind in "iu" else column.to_numpy(object)
