"""Adjacency matrices: in memory, and in Matrix Market, MATLAB, .npz and .npy files."""

import io
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .edges import Edges, check_node_count
from .files import blame

_MATLAB_NAMES = ("network", "A", "adj", "adjacency", "W")


def looks_like_adjacency(values: np.ndarray) -> bool:
    """Tell a matrix from a list of edges that happens to be as long as it is wide."""
    size = len(values)
    if values.shape != (size, size):
        return False
    return size > 5 or not values.diagonal().any() or (size > 2 and (values == values.T).all())


def from_matrix(matrix: Any, origin: str, nodes: Sequence[Hashable] | None = None) -> Edges:
    """List the entries of a dense or sparse matrix. By default its nodes are 0, 1, ..."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{origin}: an adjacency matrix must be square, not {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{origin}: weights must be real numbers, not {matrix.dtype}")
    size = matrix.shape[0]
    check_node_count(size, origin)
    ids = list(range(size) if nodes is None else nodes)
    if nodes is not None and len(set(ids)) < size:
        raise ValueError(f"{origin}: two rows of the matrix have the same name; rename one")
    entries = sparse.coo_array(matrix.astype(np.float64))
    summed = entries.tocsr()
    directed = (summed != summed.T).nnz > 0
    if not directed:
        entries = sparse.triu(entries)
    weights = None if (entries.data == 1).all() else entries.data
    return Edges(origin, ids, entries.row, entries.col, weights, directed)


def read_matrix_market(text: bytes, path: Path) -> Edges:
    """Read a Matrix Market file, whose nodes are 1, 2, ..."""
    from scipy.io import mminfo, mmread

    data = re.sub(rb"\A\s*%+ *MatrixMarket", b"%%MatrixMarket", text, flags=re.I) + b"\n"
    with blame(path, "not valid Matrix Market"):
        n_rows, n_columns, n_entries, *_ = mminfo(io.BytesIO(data))
    check_node_count(max(n_rows, n_columns), str(path))
    if n_rows != n_columns or not 0 < n_entries <= len(data):
        raise ValueError(
            f"{path}: declares {n_entries:,} entries in a {n_rows:,} x {n_columns:,} matrix; an "
            "adjacency matrix must be square, have edges, and list all that it declares"
        )
    with blame(path, "not valid Matrix Market"):
        matrix = mmread(io.BytesIO(data), spmatrix=False)
    return from_matrix(matrix, str(path), range(1, n_rows + 1))


def read_matlab(data: bytes, path: Path, name: str | None) -> Edges:
    """Read the variable ``name``, or the only square matrix, or the one with a usual name."""
    from scipy.io import loadmat

    with blame(path, "not a MATLAB file of version 7 or earlier; write it with save -v7"):
        variables = loadmat(io.BytesIO(data), spmatrix=False, simplify_cells=True)
        if isinstance(variables.get("Problem"), dict):  # SuiteSparse
            variables = variables["Problem"]
    matrices = {
        key: value
        for key, value in variables.items()
        if getattr(value, "ndim", 0) == 2 and value.shape[0] == value.shape[1]
    }
    preferred = [name] if name else list(matrices) if len(matrices) == 1 else _MATLAB_NAMES
    for key in preferred:
        if key in matrices:
            return from_matrix(_checked(matrices[key], path), str(path))
    raise ValueError(
        f"{path}: its square matrices are {list(matrices)}; name one with weight= (--weight)"
    )


def load_numpy(data: bytes, path: Path) -> Any:
    """Load SciPy's sparse .npz, a .npy, or an .npz of one array. Nothing is unpickled."""
    with blame(path, "not a sparse matrix or an array of numbers"):
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        if len(loaded.files) == 1:
            return loaded[loaded.files[0]]
        matrix = sparse.load_npz(io.BytesIO(data))
    return _checked(matrix, path)


def _checked(matrix: Any, path: Path) -> Any:
    """SciPy trusts the indices of a compressed matrix, and crashes if a file's are wrong."""
    if hasattr(matrix, "check_format"):
        with blame(path, "the sparse matrix is damaged"):
            matrix.check_format(full_check=True)
    return matrix
