"""Existing vectors: .npy, word2vec text, tables, and frames in memory."""

import os
import re
import warnings
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .readers.cells import as_ids
from .readers.files import as_text, blame, read_bytes
from .readers.matrix_tables import ends_in_totals
from .readers.names import MEASURES, find_column, is_automatic, is_row_name, words_of
from .readers.options import Options
from .readers.table import Table, is_number
from .readers.tables import read_table

_WORD2VEC_START = re.compile(rb"(?:\xef\xbb\xbf)?([0-9]{1,18}) ([0-9]{1,18}) *\r?\n(.*)")
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|identifier|index|idx|key|no|nr|name|barcode)|(node|vertex|user|item)id|"
    r"nodes?|vertex|row|sample|subject|participant|patient|customer|user|item|cell|case|record|obs"
)


class Vectors(NamedTuple):
    """Row i of the (points, dimensions) ``matrix`` belongs to ``ids[i]``."""

    ids: Sequence[Hashable]
    matrix: np.ndarray


def read_vectors(path: str | os.PathLike, *, id_column: str | int | bool | None = None) -> Vectors:
    """Read vectors. A .npy file is memory-mapped, so its values are not checked here.

    Args:
        path: A .npy file, word2vec text, or a table. Without ids, the rows count from 0.
        id_column: A table's column of ids, by name or by number from 1, or False if it has none.
    """
    path = Path(path)
    data, name = (b"", "") if path.suffix.lower() == ".npy" else read_bytes(path)
    start = _WORD2VEC_START.match(data)
    if name and not (start and len(start[3].split()) == int(start[2]) + 1 > 2):
        chosen = [id_column] if isinstance(id_column, str) else None
        table = read_table(path, str(path), Options(columns=chosen), (data, name))
        vectors = _from_table(table, id_column)
    elif id_column is not None:
        raise ValueError(f"{path}: is no table; leave out id_column= (--id-column)")
    elif not start:
        return _map_npy(path)
    else:
        text = as_text(data, path).decode()
        table, vectors = _read_word2vec(text, str(path), int(start[1]), int(start[2]))
    for row in np.flatnonzero(~np.isfinite(vectors.matrix).all(axis=1))[:1]:
        raise table.error(row, "a value is missing, NaN or infinite; correct or drop the row")
    table.check_distinct(vectors.ids, "a vector")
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
    table = Table(origin, [], [number for number, _ in lines], " ")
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


def names_ids(name: object) -> bool:
    """Whether this is a usual name for a column of ids."""
    return bool(_ID_NAME.fullmatch(" ".join(words_of(name))))


def _from_table(table: Table, id_column: str | int | bool | None) -> Vectors:
    names, columns = table.names, range(len(table.columns))
    texts = [at for at in columns if table.kind(at) in ("text", "time")]
    texts = [at for at in texts if at == 0 or not any(is_number(str(c)) for c in table.cells(at))]
    row_names = [0] if table.header and (is_row_name(names[0]) or table.axes[0]) else []
    if id_column is None:
        named = [at for at in columns if names_ids(names[at]) and table.kind(at) != "fraction"]
        apart = list(dict.fromkeys(named + texts + row_names))
        ids_at = next((at for at in apart if table.is_distinct(at)), None)
        if ids_at is None and (0 in apart or _starts_with_ids(table)):
            ids_at = 0  # whose repeats are then reported
    else:
        apart = texts + row_names
        ids_at = find_column(id_column, names, table.origin) if id_column else None
    if unused := [names[at] or at + 1 for at in apart if at != ids_at and at not in row_names]:
        warnings.warn(
            f"{table.origin}: the columns {unused[:6]} are not coordinates, and were left out",
            stacklevel=3,
        )
    fix = "correct it, or name the column of ids with id_column= (--id-column)"
    values = [
        np.ma.filled(table.numbers(at, fix), np.nan) for at in columns if at not in (*apart, ids_at)
    ]
    if not values:
        raise table.error(0, "has no numbers; give each row an optional id and then its vector")
    ids = range(len(table)) if ids_at is None else table.ids(table.cells(ids_at))
    matrix = np.column_stack(values)
    if ends_in_totals(ids, matrix):
        raise table.error(-1, "is the sum of the rows above, not a vector; remove it")
    return Vectors(ids, matrix)


def _starts_with_ids(table: Table) -> bool:
    """Whether a first column of distinct integers holds ids. Asks if it could be measurements."""
    name, cells = table.names[0], list(map(str, table.cells(0)))
    if min(len(table.columns), len(table)) < 2 or MEASURES.intersection(words_of(name)):
        return False
    if not (table.is_distinct(0) and all(re.fullmatch(r"-?\d{1,18}", cell) for cell in cells)):
        return False
    numbers = np.array(cells, np.int64)
    span = np.ptp(numbers) + 1
    is_run = span == len(cells) and (numbers.min() <= 1 or (np.diff(numbers) == 1).all())
    # Measurements would neither fill their range nor avoid a hundred expected ties.
    is_numbering = is_run or len(cells) ** 2 > 200 * span
    if is_numbering and is_automatic(name) and (table.kind(1) != "whole" or len(cells) > 9):
        return True
    if not is_numbering and table.kind(1) == "whole" and (is_automatic(name) or len(str(name)) < 2):
        return False
    raise ValueError(
        f"{table.origin}: the first column may hold ids or measurements; pass id_column=1 "
        "(--id-column 1) or id_column=False (--no-id-column)"
    )
