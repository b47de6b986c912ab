"""Whether a table is a matrix, and which nodes its rows and columns stand for."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .edges import Edges
from .matrices import from_matrix
from .names import (
    WEIGHT_NAMES,
    describes_edges,
    is_automatic,
    is_row_name,
    kinds_of_node,
    named_columns,
    named_ends,
    plain_name,
)
from .options import Options
from .sides import ASK
from .table import HEAD, NUMERIC, Table


class Matrix(NamedTuple):
    """Entries, with 0 for a blank, and the names around them."""

    values: np.ndarray
    rows: list[Hashable] | None
    columns: list[Hashable] | None


def looks_like_adjacency(values: np.ndarray) -> bool:
    """Whether numbers are square, and symmetric or without a diagonal."""
    size = len(values)
    is_square = values.shape == (size, size) and size > 1
    return is_square and (
        not values.diagonal().any() or (size > 2 and np.allclose(values, values.T))
    )


def as_matrix(table: Table, options: Options) -> Edges | None:
    """Read a table as a matrix, give None if it is a list, and ask if it could be either."""
    table, is_forced = table.with_index(), options.format == "matrix"
    width = len(table.columns)
    numeric = (*NUMERIC, "empty", *["mixed"] * (width > 5))
    if not is_forced and (
        options.columns is not None
        or options.weight_name
        or options.format == "edgelist"
        or min(width, len(table)) < 2
        or not all(table.kind(column) in numeric for column in range(1, width))
    ):
        return None
    head = table.rows(0, max(HEAD, width + 1))
    try:
        matrix, top, left = _framed(head, options)
    except ValueError:
        if is_forced or width > 5:
            raise
        return None
    if not is_forced and not _is_matrix(head, matrix):
        return None
    matrix, notes = _without_totals(matrix if len(head) == len(table) else _cut(table, top, left))
    edges = _edges(matrix, table, options.bipartite)
    return replace(edges, notes=[*table.notes, "read as a matrix", *notes, *edges.notes])


def _cut(table: Table, top: bool, left: bool) -> Matrix:
    """The matrix that is left if the first row, the first column or both are names."""
    names, body = (table.first_row(), table.rows(1)) if top else (table.header, table)
    columns = range(left, len(table.columns))
    values = np.zeros((len(body), len(columns)), order="F")
    for at, column in enumerate(columns):
        values[:, at] = np.ma.filled(body.numbers(column, "correct the matrix"), 0)
    if table.header and not table.delimiter:  # a pivot table has NaN for no entry
        values[np.isnan(values)] = 0
    return Matrix(
        values, body.ids(body.cells(0)) if left else None, names and body.ids(names[left:])
    )


def _framed(table: Table, options: Options) -> tuple[Matrix, bool, bool]:
    """Find the names around the entries. Numbers are names if they differ, and fit as such."""
    has_corner = table.header is not None and (is_row_name(table.header[0]) or table.axes[0])
    left = bool(has_corner or table.kind(0) not in (*NUMERIC, "empty"))
    left |= not table.delimiter and len(table.columns) > 0 and table.index is not None
    whole = _cut(table, False, left)

    def could_name(line: np.ndarray) -> bool:
        return len(set(line)) == len(line) > 2 and not (line % 1).any()

    values = whole.values
    may_top = bool(table.delimiter) and table.header is None and options.header is None
    tops = [False, True] if may_top and could_name(values[0, (not left) :]) else [False]
    may_left = (
        not left
        and table.header != list(range(len(table.columns)))
        and bool(table.header or table.delimiter)
    )
    sides = [False, True] if may_left and could_name(values[may_top:, 0]) else [False]
    for top in tops:
        for side in sides:
            inner = values[top:, side:]
            is_sure = (
                len(inner) > 3
                or not (top or side)
                or not (
                    inner.diagonal().any()
                    or (inner.shape[0] != inner.shape[1])
                    or (inner != inner.T).any()
                )
            )
            if is_sure and looks_like_adjacency(inner):
                return (_cut(table, top, left or side) if top or side else whole), top, left or side
    top, side = tops[-1], sides[-1]
    inner = values[top:, side:]
    if not _is_sparse(inner):  # then only a count is out of place among the entries
        top &= inner.shape[1] > 3 and bool((np.diff(values[0, side:]) == 1).all())
        side &= inner.shape[1] > 3 and bool((np.diff(values[top:, 0]) == 1).all())
    return (_cut(table, top, left or side) if top or side else whole), top, left or side


def _is_sparse(values: np.ndarray) -> bool:
    """Whether most columns have many zeros or hold only zeros and ones, which no ids do."""
    return values.size > 0 and (np.median((values == 0).mean(0)) >= 0.2 or _is_binary(values))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _is_matrix(table: Table, matrix: Matrix) -> bool:
    values, rows, columns = matrix
    height, width = values.shape
    if rows is not None and len(set(rows)) < height:
        return False
    is_named = rows is not None and not all(isinstance(row, int) for row in rows)
    if table.axes[1] or (is_named and columns and _order(rows, columns) is not None):
        return True
    if named_ends(table.names) and not (width > 5 and _is_sparse(values[:, :2])):
        return False
    has_weights = named_columns(table.names, WEIGHT_NAMES[0] | WEIGHT_NAMES[1]) and width < 6
    if has_weights or (table.widths and not is_named and width < 6):
        return False
    if looks_like_adjacency(values) or (_is_binary(values) and height > 2 and width > 2 - is_named):
        return True
    most_zeros = np.median((values == 0).mean(0)) / 2 if _is_sparse(values) else 0.5
    could_be_ids = [
        len(set(cells)) > 2 and not (cells % 1).any() and np.mean(cells == 0) < most_zeros
        for cells in values.T[:20]
    ]
    has_ids = sum(could_be_ids) > 1
    if is_named and width > 1 and height > 2:
        is_sure = width > 2 and (
            _is_sparse(values) or is_row_name(table.header and table.header[0])
        )
        is_sure |= not any(could_be_ids)
    elif min(height, width) > 3 or (height == width > 2 and (values % 1).any(0).all()):
        largest = values.max(0)
        is_sure = (not has_ids and (_is_sparse(values) or not any(could_be_ids))) or (
            height == width > 5 and not table.header
        )
        is_alike = largest.max() <= 4 * largest.min() and not any(map(describes_edges, table.names))
        if not (is_sure or is_alike or _is_sparse(values)):
            return False
    else:
        return False
    if not is_sure:
        raise ValueError(
            f"{table.origin}: it is ambiguous whether this is a matrix or a list of edges; pass "
            "format='matrix' (--format), or the two ends as columns=(source, target) (--columns)"
        )
    return True


def _without_totals(matrix: Matrix) -> tuple[Matrix, list[str]]:
    """Leave out a last row or column that sums the others, as in a crosstab with margins."""
    notes = []
    for axis in ("row", "column"):
        values, rows, columns = matrix
        is_total = rows and plain_name(rows[-1]) in ("all", "total", "totals", "sum", "grandtotal")
        if rows and is_total and np.allclose(values[:-1].sum(0), values[-1], 0.01):
            notes.append(f"the {axis} {rows[-1]!r} was left out")
            values, rows = values[:-1], rows[:-1]
        matrix = Matrix(values.T, columns, rows)
    return matrix, notes


def _order(rows: Sequence[Hashable] | None, columns: Sequence[Hashable]) -> list[int] | None:
    """Each row's column, if they have the same names, as typed or as R and others respell them."""
    for spell in (str, lambda name: re.sub(r"^x(?=\d)", "", plain_name(name))):
        position = {spell(name): at for at, name in enumerate(columns)}
        if len(position) == len(columns) and sorted(position) == sorted(map(spell, rows or ())):
            return [position[spell(name)] for name in rows or ()]
    return None


def _edges(matrix: Matrix, table: Table, bipartite: bool | None) -> Edges:
    """Decide whether the rows and the columns are the same nodes."""
    values, rows, columns = matrix
    (height, width), origin = values.shape, table.origin
    if rows is None and columns == list(range(width)):
        columns = None
    kinds = kinds_of_node(*table.axes) if all(table.axes) else None
    if bipartite or (kinds == 2 and bipartite is None):
        return from_matrix(values, origin, True, rows, columns)
    if rows is None or columns is None:
        names = (rows or columns) if height == width else rows
        return from_matrix(values, origin, bipartite, names, columns)
    if (order := _order(rows, columns)) is not None:
        return from_matrix(values[:, order], origin, False, rows)
    shared = set(map(str, rows)) & set(map(str, columns))
    are_words = any(not name.lstrip("-").isdecimal() for name in shared)
    is_source = 0 in (named_ends([table.names[0], "target", "to", "dst"]) or ())
    is_union = (is_source and shared) or (are_words and 2 * len(shared) >= min(height, width))
    if height == width and not is_union:
        is_counted = all(map(is_automatic, columns)) and columns[0] in (
            0,
            1,
            "V1",
            "X1",
            "column_0",
        )
        if (
            np.allclose(values, values.T)
            or (bipartite is False and not shared)
            or (is_counted and not values.diagonal().any())
        ):
            return from_matrix(values, origin, False, rows)
    if is_union or bipartite is False:
        nodes = list({str(name): name for name in (*columns, *rows)}.values())
        position = {str(name): at for at, name in enumerate(nodes)}
        ends = (np.array([position[str(name)] for name in side]) for side in (rows, columns))
        square = np.zeros((len(nodes), len(nodes)))
        square[np.ix_(*ends)] = values
        return from_matrix(square, origin, False, nodes)
    is_balanced = height == width and np.allclose(np.sort(values.sum(0)), np.sort(values.sum(1)))
    if are_words or is_balanced or (height == width and not values.diagonal().any()):
        raise ValueError(f"{origin}: the rows and the columns may be the same nodes; {ASK}")
    return from_matrix(values, origin, True, rows, columns)
