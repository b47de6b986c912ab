"""Whether the first row of a text table names its columns, for every kind of table."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import MISSING
from .names import ID_NAMES, WEIGHT_NAMES, is_usual, named_columns, named_ends, paired_columns
from .options import Options
from .splitting import WHITESPACE
from .table import HEAD, NUMERIC, Table, is_number

_COLUMNS = 20
"""The columns that are looked at."""


def with_header(table: Table, options: Options, of_edges: bool) -> Table:
    """The table with its names apart from its rows. A header may be written as a comment."""
    if options.header is False:
        return table
    verdict = _is_header(table, options)
    if not verdict and (names := _commented(table, options, options.header and verdict is False)):
        return replace(table, header=names)
    if verdict is None and not options.header:
        verdict = (
            _stands_apart(table)
            if of_edges
            else bool(options.known) and table.first_row()[0] not in options.known
        )
    return split_header(table) if verdict or options.header else table


def split_header(table: Table) -> Table:
    """Take the first row as the names. No other row may be longer."""
    names = table.first_row()
    if len(table) == 1:
        raise table.error(0, "has a header but no rows below it; check that the file is whole")
    n_names = table.widths[0] if table.widths and not is_number(names[0]) else len(names)
    for column in range(n_names, len(names)):
        for row, cell in enumerate(table.cells(column)):
            if cell:
                raise table.error(
                    row,
                    f"{cell[:50]!r} lies beyond the header's {n_names} columns; name its "
                    "column, or put quotes around cells that hold the separator",
                )
    return replace(table.rows(1), header=names)


def ambiguous_header(table: Table, row: list[str]) -> ValueError:
    return ValueError(
        f"{table.origin}: it is ambiguous whether the first row, {row[:4]}, is a header or data; "
        "pass header=True or header=False (--header, --no-header)"
    )


def _is_header(table: Table, options: Options) -> bool | None:
    """Weigh the evidence, strongest first. None is for words above words, none of which recurs."""
    first = table.first_row()
    if _has_chosen_name(first, options) or (not first[0] and len(first) > 1 and all(first[1:3])):
        return True
    if named_ends(first) or named_columns(first, ID_NAMES):
        return not any(cell in options.known for cell in first[:2])
    if len(table) == 1:
        return False
    body = table.rows(1, HEAD)
    kinds = [body.kind(column) for column in range(min(len(first), _COLUMNS))]
    words = [
        at
        for at, cell in enumerate(first[:_COLUMNS])
        if cell not in MISSING and not is_number(cell)
    ]
    start = int(0 in words)
    if (
        first[start:] == [str(number) for number in range(len(first) - start)]
        and first[start + 1 :]
    ):
        # pandas' own names, unless they could be a row: no integer stands above text or 2.0.
        cells = (body.cells(column) for column in range(start, len(kinds)))
        if any(not any(re.fullmatch(r"-?\d*", cell) for cell in column) for column in cells):
            return len(table) > 2
    above_text = [at for at in words if kinds[at] in ("text", "mixed")]
    if _recurs(table, above_text):
        return False
    has_numbers = any(map(is_number, first[:_COLUMNS]))
    above_numbers = [
        at
        for at in words
        if kinds[at] in (*NUMERIC, "time")
        and _shape(first[at]) not in map(_shape, body.cells(at, 50))
    ]
    if (
        any(is_usual(first[at]) for at in words if at or has_numbers)
        and first[0] not in options.known
    ):
        return None if has_numbers and not above_numbers and not is_usual(first[0]) else True
    if above_numbers and (not has_numbers or len(first) > 3):
        return True
    if has_numbers or MISSING.intersection(first[:2]):
        return False
    if twins := paired_columns(
        first, words
    ):  # gene1, gene2 above names that do not start with gene
        stem = first[twins[0]][:-1]
        return (
            bool(stem) and not any(cell.startswith(stem) for cell in body.cells(twins[0]))
        ) or None
    return None


def _has_chosen_name(cells: list[str], options: Options) -> bool:
    chosen = (*(options.columns or ()), options.weight_name or "")
    names = {str(name).lower().lstrip("#% ") for name in chosen} - {""}
    return any(cell.lower() in names and not cell.isdecimal() for cell in cells)


def _recurs(table: Table, columns: list[int]) -> bool:
    """Whether a cell that these columns have in the first row is also further down in them."""
    if not columns:
        return False
    words = pa.concat_arrays([table.columns[at][:1].combine_chunks() for at in columns])
    return any(
        pc.any(pc.is_in(table.columns[at][1:stop], words)).as_py()
        for stop in (HEAD, None)
        for at in columns
    )


def _shape(cell: str) -> str:
    """How a cell is spelled: ``Ann`` is Aa, and ``P12`` is A9."""
    marks = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in cell
    )
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


def _stands_apart(table: Table) -> bool:
    """Ask about a first row that would be an odd edge: by its spelling, or joined to no other."""
    first, body = table.first_row(), table.rows(1)
    if len(first) > 1 and len(body) > 2:
        _, sources, targets = body.ends(0, 1)
        degrees = np.bincount(np.concatenate([sources, targets]))
        is_joined = len(body) >= 10 and np.mean(degrees[sources] + degrees[targets] > 2) > 0.9
        shapes = {_shape(cell) for column in (0, 1) for cell in body.cells(column, HEAD)}
        if is_joined or shapes.isdisjoint(map(_shape, first[:2])):
            raise ambiguous_header(table, first)
    return False


def _commented(table: Table, options: Options, is_certain: bool | None) -> list[str] | None:
    """Find a comment with a name for each column that is not just a sentence of that length."""
    for comment in reversed(table.comments[-_COLUMNS:]):
        text = re.sub(r"^\s*[#%]+ *", "", comment)
        is_delimited = table.delimiter != WHITESPACE and table.delimiter in text
        cells = text.split(table.delimiter) if is_delimited else re.findall(r"[^\s,;]+", text)
        names = [cell.strip(' "') for cell in cells]
        if len(names) != len(table.columns) or any(":" in name for name in names):
            continue
        has_usual = named_ends(names) or named_columns(names, ID_NAMES.union(*WEIGHT_NAMES))
        if has_usual or is_certain or _has_chosen_name(names, options):
            return names
        if not any(map(is_number, names)) and (
            (is_delimited and (table.delimiter == "\t" or ", " not in text))
            or paired_columns(names, range(len(names)))
            or all(map(is_usual, names[:2]))
            or len(table) == len(names) > 3
        ):
            return names
    return None
