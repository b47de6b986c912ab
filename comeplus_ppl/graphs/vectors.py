"""Existing vectors: .npy, word2vec text, and delimited text."""

import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .cells import as_ids
from .files import blame, read_text
from .node_tables import ID_NAMES
from .splitting import split_table
from .table import Table, is_number, named_columns

_WORD2VEC_START = re.compile(rb"([0-9]{1,18}) ([0-9]{1,18}) *\n(.*)")


class Vectors(NamedTuple):
    """Row i of the (points, dimensions) ``matrix`` belongs to ``ids[i]``."""

    ids: Sequence[Hashable]
    matrix: np.ndarray


def read_vectors(path: str | os.PathLike) -> Vectors:
    """Read vectors. A .npy file is memory-mapped, so its values are not checked here.

    A table may have a header and a column of ids. Without ids, the rows count from 0.
    """
    path = Path(path)
    if path.suffix.lower() == ".npy":
        return _map_npy(path)
    text = read_text(path)
    start = _WORD2VEC_START.match(text)
    if start and len(start[3].split()) == int(start[2]) + 1 > 2:
        table, vectors = _read_word2vec(text.decode(), str(path), int(start[1]), int(start[2]))
    else:
        table, vectors = _read_table(text, str(path))
    for row in np.flatnonzero(~np.isfinite(vectors.matrix).all(axis=1))[:1]:
        raise table.error(row, "a value is missing, NaN or infinite; correct or drop the row")
    first_rows: dict[Hashable, int] = {}
    for row, name in enumerate(vectors.ids):
        if first_rows.setdefault(name, row) != row:
            raise table.error(row, f"{name!r} has a vector already; give each row its own id")
    return vectors


def _map_npy(path: Path) -> Vectors:
    with blame(path, "not a .npy array of numbers"):
        matrix = np.lib.format.open_memmap(path, mode="r")
    if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{path}: holds {matrix.dtype} of shape {matrix.shape}; save a (points, dimensions) "
            "array of numbers"
        )
    return Vectors(range(len(matrix)), matrix)


def _read_word2vec(text: str, origin: str, n_rows: int, n_columns: int) -> tuple[Table, Vectors]:
    """The format has neither comments nor quotes: ``#`` and ``"`` are words."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()][1:]
    table = Table(origin, [], [number for number, _ in lines], " ", [])
    if len(lines) != n_rows:
        raise ValueError(
            f"{origin}, line 1: declares {n_rows:,} vectors, but {len(lines):,} follow; check that "
            "the file is whole"
        )
    names, rows = [], []
    for row, (_, line) in enumerate(lines):
        name, _, values = line.strip(" ").partition(" ")
        names.append(name)
        try:
            rows.append(np.array(values.split(), np.float64).reshape(n_columns))
        except ValueError:
            raise table.error(
                row, f"expected a name without spaces and {n_columns} numbers"
            ) from None
    return table, Vectors(as_ids(names), np.array(rows))


def _read_table(text: bytes, origin: str) -> tuple[Table, Vectors]:
    table = split_table(text, origin, lambda cells: bool(named_columns(cells, ID_NAMES)))
    names, table = table.split_header() if _has_header(table) else ([], table)
    id_columns = _id_columns(table, names)
    values = [
        table.numbers(column, np.nan, "keep only one column of ids beside the vectors")
        for column in range(len(table.columns))
        if column not in id_columns
    ]
    if not values:
        raise table.error(0, "has no numbers; give each row an optional id and then its vector")
    ids = as_ids(table.columns[id_columns[0]].to_pylist()) if id_columns else range(len(table))
    matrix = np.column_stack(values)
    if str(ids[-1]).lower() in ("total", "sum") and np.allclose(
        matrix[:-1].sum(0), matrix[-1], 0.01
    ):
        raise table.error(-1, "is the sum of the rows above, not a vector; remove it")
    return table, Vectors(ids, matrix)


def _has_header(table: Table) -> bool:
    """Whether the first row is words, or pandas' 0, 1, ... above columns that have fractions."""
    first = table.row(0)
    if not first[0] or not any(map(is_number, first)):
        return True
    numbered = first if first[0] == "0" else first[1:]
    counts = len(numbered) > 1 and numbered == [str(index) for index in range(len(numbered))]
    return counts and not _is_integer(table, len(first) - 1)


def _id_columns(table: Table, names: list[str]) -> list[int]:
    """Find the columns that are no coordinates. The first of them holds the ids."""
    texts = [at for at, cell in enumerate(table.row(0)) if cell and table.numeric_share(at) == 0]
    row_names = named_columns(names[:1], {"", "unnamed0"})
    if columns := named_columns(names, ID_NAMES)[:1] + texts + row_names:
        return columns
    stands_out = len(table.columns) > 1 and _is_integer(table, 0) and not _is_integer(table, 1)
    return [0] if stands_out and len(table.columns[0].unique()) == len(table) else []


def _is_integer(table: Table, column: int) -> bool:
    return all(re.fullmatch("-?[0-9]+", cell) for cell in table.columns[column][:1000].to_pylist())
