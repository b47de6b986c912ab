"""Whether a table is a matrix, and which nodes its rows and columns stand for."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from .cells import HEAD, MISSING
from .edges import Edges
from .matrices import from_matrix
from .names import (
    ID_NAMES,
    WEIGHT_NAMES,
    are_twins,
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
from .table import NUMERIC, Table

_BLANKS = MISSING | {"-", "–", "—", "."}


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
    width, names = len(table.columns), table.names
    if width > 5 and is_row_name(names[-1]) and not any(map(is_row_name, names[:-1])):
        columns = [table.columns[-1], *table.columns[:-1]]  # the rows' names come last
        table = replace(table, columns=columns, header=[names[-1], *names[:-1]])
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
    blanks = np.zeros(len(body), int)
    for at, column in enumerate(columns):
        numbers = body.numbers(column, "correct the matrix", _BLANKS)
        values[:, at] = np.ma.filled(numbers, 0)
        blanks += np.ma.getmaskarray(numbers)
    if blanks.max() == len(columns) > 2 and np.median(blanks) == 0:
        raise body.error(int(blanks.argmax()), "has no entries, unlike the other rows; remove it")
    if table.header and not table.delimiter:  # a pivot table has NaN for no entry
        values[np.isnan(values)] = 0
    return Matrix(
        values, body.ids(body.cells(0)) if left else None, names and body.ids(names[left:])
    )


def _framed(table: Table, options: Options) -> tuple[Matrix, bool, bool]:
    """Find the entries, and whether the first row and the first column name them.

    Numbers are names if they are distinct integers, and leave an adjacency matrix or are out of
    place: among many zeros, or by counting up.
    """
    has_corner = table.header is not None and (is_row_name(table.header[0]) or table.axes[0])
    left = bool(has_corner or table.kind(0) not in (*NUMERIC, "empty"))
    whole = _cut(table, False, left)
    values = whole.values
    may_top = bool(table.delimiter) and table.header is None and options.header is None
    may_side = not left and bool(table.delimiter or isinstance((table.header or [0])[0], str))
    top = may_top and _could_name(values[0, (not left) :])
    side = may_side and _could_name(values[may_top:, 0])
    frames = list(product({False, top}, {False, side}))
    is_sparse = _is_sparse(values[top:, side:])
    for frame in sorted(frames, reverse=is_sparse):
        inner = values[frame[0] :, frame[1] :]
        is_plain = len(inner) == 3 and np.array_equal(inner, inner.T) and not inner.trace()
        if looks_like_adjacency(inner) and (len(inner) > 3 or is_plain or not any(frame)):
            top, side = frame
            break
    else:
        is_wide = values.shape[1] - side > 3
        top, side = (
            top and (is_sparse or (is_wide and set(np.diff(values[0, side:])) == {1})),
            side and (is_sparse or (is_wide and set(np.diff(values[top:, 0])) == {1})),
        )
    return (_cut(table, top, left or side) if top or side else whole), top, left or side


def _could_name(line: np.ndarray) -> bool:
    return len(set(line)) == len(line) > 2 and not (line % 1).any()


def _is_sparse(values: np.ndarray) -> bool:
    """Whether most columns have many zeros or hold only zeros and ones, which no ids do."""
    return bool(values.size and (_zeros(values) >= 0.2 or _is_binary(values)))


def _zeros(values: np.ndarray) -> float:
    """The share of zeros in a typical column."""
    return float(np.median((values == 0).mean(0)))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _is_matrix(table: Table, matrix: Matrix) -> bool:
    """Weigh the evidence: the names, the shape, and whether two columns could be ends."""
    values, rows, columns = matrix
    (height, width), is_sparse = values.shape, _is_sparse(values)
    is_named = rows is not None and not all(isinstance(row, int) for row in rows)
    if rows is not None and len(set(rows)) < height and not (is_sparse and width > 5):
        return False
    is_numbered = rows and width > 5 and columns == list(range(1, width + 1))
    if table.axes[1] or is_numbered or (is_named and columns and _order(rows, columns)):
        return True
    if rows is not None and width == 2 and are_twins(*table.names[1:]) and not _is_binary(values):
        return False
    has_weights = named_columns(table.names, WEIGHT_NAMES[0] | WEIGHT_NAMES[1]) and width < 6
    if has_weights or (named_ends(table.names) and not (width > 5 and _is_sparse(values[:, :2]))):
        return False
    is_ragged = table.widths and not table.header and min(table.widths) < len(table.columns)
    if is_ragged:  # an adjacency list, unless it is a triangle
        return set(np.diff(table.widths or [])) == {1} and height == width > 3
    if looks_like_adjacency(values) or (_is_binary(values) and height > 2 and width > 2 - is_named):
        return True

    most_zeros = _zeros(values) / 2 if is_sparse else 0.5
    n_ids = sum(
        len(set(cells)) > 2 and not (cells % 1).any() and np.mean(cells == 0) < most_zeros
        for cells in values.T[:20]
    )
    largest = values.max(0)
    is_alike = largest.max() <= 4 * largest.min() and not any(map(describes_edges, table.names))
    if is_named and width > 1 and height > 2:
        has_corner = table.header and is_row_name(table.header[0]) and (is_alike or width > 5)
        is_sure = not n_ids or (width > 2 and (is_sparse or has_corner))
    elif height == width > 2 and not table.header and (height > 5 or (values % 1).any(0).all()):
        is_sure = True
    elif min(height, width) > 3 and (is_sparse or is_alike or not n_ids):
        # Rows of fractions in a file are more often vectors than a bipartite graph.
        is_sure = n_ids < 2 if is_sparse else not n_ids and (height == width or not table.delimiter)
    else:
        return False
    if not is_sure:
        raise ValueError(
            f"{table.origin}: it is ambiguous whether this is a matrix or a list of edges; pass "
            "format='matrix' (--format), or the two ends as columns=(source, target) (--columns)"
        )
    return True


def ends_in_totals(names: Sequence[Hashable], values: np.ndarray) -> bool:
    """Whether the last row is named as a total and sums the others."""
    is_named = plain_name(names[-1]) in ("all", "total", "totals", "sum", "grandtotal")
    return is_named and np.allclose(values[:-1].sum(0), values[-1], 0.01)


def _without_totals(matrix: Matrix) -> tuple[Matrix, list[str]]:
    """Leave out a last row or column that sums the others, as in a crosstab with margins."""
    notes = []
    for axis in ("row", "column"):
        values, rows, columns = matrix
        if rows and ends_in_totals(rows, values):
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
    question = ValueError(f"{origin}: the rows and the columns may be the same nodes; {ASK}")
    if rows is None and columns and (order := _order(range(width), columns)):
        if order == sorted(order) and str(columns[0]) == "0":
            columns = None
        elif not table.delimiter and height == width and not np.allclose(values, values.T):
            rows = list(range(height))  # a frame's index, in another order than its columns
    kinds = kinds_of_node(*table.axes) if all(table.axes) else None
    if bipartite or (kinds == 2 and bipartite is None):
        return from_matrix(values, origin, True, rows, columns)
    if rows is None or columns is None:
        names = (rows or columns) if height == width else rows
        return from_matrix(values, origin, bipartite, names, columns)
    corner = table.names[0]
    is_source = 0 in (named_ends([corner, "target", "to", "dst"]) or ())
    shared = set(map(str, rows)) & set(map(str, columns))
    are_words = any(not name.lstrip("-").isdecimal() for name in shared)
    if (order := _order(rows, columns)) is not None:
        is_plain = kinds == 1 or is_source or is_row_name(corner) or plain_name(corner) in ID_NAMES
        if bipartite is None and not (
            is_plain or are_words or looks_like_adjacency(values[:, order])
        ):
            raise question  # a square crosstab of two numberings
        return from_matrix(values[:, order], origin, False, rows)
    is_union = (is_source and shared) or (are_words and 2 * len(shared) >= min(height, width))
    is_counted = re.fullmatch(r"\D*[01]", str(columns[0])) and all(map(is_automatic, columns))
    if height == width and not is_union:
        is_forced = bipartite is False and not shared
        if is_forced or (is_counted and not values.trace()) or np.allclose(values, values.T):
            return from_matrix(values, origin, False, rows)
    if is_union or bipartite is False:
        nodes = {str(name): name for name in (*columns, *rows)}
        position = {name: at for at, name in enumerate(nodes)}
        places = ([position[str(name)] for name in side] for side in (rows, columns))
        square = np.zeros((len(nodes), len(nodes)))
        square[np.ix_(*places)] = values
        return from_matrix(square, origin, False, list(nodes.values()))
    is_balanced = height == width and np.allclose(np.sort(values.sum(0)), np.sort(values.sum(1)))
    if are_words or is_balanced or (height == width and not values.diagonal().any()):
        raise question
    return from_matrix(values, origin, True, rows, columns)
