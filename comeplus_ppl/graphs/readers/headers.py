"""Whether the first row of a text table names its columns, for every kind of table."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import HEAD, MISSING
from .edges import Edges
from .names import (
    ID_NAMES,
    WEIGHT_NAMES,
    are_twins,
    is_usual,
    named_columns,
    named_ends,
    paired_columns,
)
from .options import Options
from .splitting import WHITESPACE
from .table import NUMERIC, TIME, Table, is_number

_COLUMNS = 20
"""The columns that are looked at."""


def with_header(table: Table, options: Options, of_edges: bool) -> Table:
    """The table with its names apart from its rows. A header may be written as a comment."""
    if options.header is False:
        return table
    if not of_edges and _counts_columns(table):
        return split_header(table)
    verdict = _is_header(table, options)
    if not verdict and (names := _commented(table, options)):
        return replace(table, header=names)
    if verdict is None and not options.header:
        verdict = not of_edges and bool(options.known) and table.first_row()[0] not in options.known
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


def check_first_row(table: Table, edges: Edges, ends: tuple[int, int]) -> None:
    """Ask about a header whose names are nodes too, or a first edge that may be a header."""
    row = table.header or list(filter(None, table.first_row()))
    if table.header:
        names = [row[at] for at in ends if isinstance(edges.nodes[0], str)]
        found = [edges.nodes.index(name) for name in names if name in edges.nodes]
        if len(found) == 2:
            for at in np.flatnonzero((edges.sources == found[0]) & (edges.targets == found[1])):
                fix = "remove the line, or pass header=False (--no-header) if both are edges"
                raise table.error(int(at), f"repeats the header; {fix}")
        is_doubtful = bool(found) and len(row) == 2  # "from to" in a network of words
    else:
        is_doubtful = len(table) > 3 and _is_odd_edge(table, edges, row)
    if is_doubtful:
        raise ValueError(
            f"{table.origin}: it is ambiguous whether the first row, {row[:4]}, is a header or "
            "data; pass header=True or header=False (--header, --no-header)"
        )


def _is_header(table: Table, options: Options) -> bool | None:
    """Weigh the evidence, strongest first. None is for words above words, none of which recurs."""
    first = table.first_row()
    if _has_chosen_name(first, options) or (not first[0] and len(first) > 1 and all(first[1:3])):
        return True
    is_new = not any(cell in options.known for cell in first[:2])
    is_named = is_new and bool(named_ends(first) or named_columns(first, ID_NAMES))
    if len(table) == 1:
        return is_named
    body, first = table.rows(1, HEAD), first[:_COLUMNS]
    has_numbers = any(is_number(cell) or TIME.fullmatch(cell) for cell in first)
    words = [at for at, cell in enumerate(first) if _is_word(cell)]
    usual = [at for at in words if is_new and is_usual(first[at])]
    if (is_named or len(usual) > 1) and not has_numbers:
        return True
    if _are_numbered(first[0 in words :], body, start=0 in words):
        return True
    if _recurs(table, [at for at in words if body.kind(at) in ("text", "mixed")]):
        return False
    if is_named or (0 in usual if has_numbers else any(usual)):
        return True
    above_numbers = any(body.kind(at) in (*NUMERIC, "time") for at in words)
    if above_numbers and (usual or not has_numbers or len(first) > 3):
        return True
    if has_numbers or MISSING.intersection(first[:2]):
        return False
    for a, b in combinations(words, 2):  # gene1, gene2 above names that do not start so
        if are_twins(first[a], first[b]) or paired_columns(first, (a, b)):
            return not any(cell.startswith(first[a][:-1]) for cell in body.cells(a)) or None
    return None


def _is_word(cell: str) -> bool:
    return not (cell in MISSING or is_number(cell) or TIME.fullmatch(cell))


def _counts_columns(table: Table) -> bool:
    """Whether the first row is pandas' 0, 1, 2, 3, ... and not the first of numbered rows."""
    counts = list(map(str, range(max(len(table.columns), 4))))
    return table.first_row() == counts and table.cells(0, 4) != counts[: min(len(table), 4)]


def _are_numbered(cells: list[str], body: Table, start: int) -> bool:
    """Whether integers are names, as pandas' 0, 1, ... or years are, by standing above none."""
    if len(cells) < 2 or len(body) < 2 or not all(map(str.isdecimal, cells)):
        return False
    columns = (body.cells(column + start) for column in range(len(cells)))
    are_apart = [not any(re.fullmatch(r"-?\d*", cell) for cell in column) for column in columns]
    if cells == list(map(str, range(len(cells)))):
        return any(are_apart)
    return len(body) >= 10 and all(are_apart) and len(set(cells)) == len(cells)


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
    return re.sub(r"\d+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", cell)))


def _is_odd_edge(table: Table, edges: Edges, row: list[str]) -> bool:
    """Whether the first row may be the numbers of nodes and edges, pandas' 0, 1, or words that are
    joined to no other node or are spelled unlike them."""
    sources, targets = edges.sources[1:], edges.targets[1:]
    if row[-1] == str(len(sources)):
        ids = [edges.nodes[at] for at in np.unique([sources, targets])]
        largest = max((node for node in ids if isinstance(node, int)), default=None)
        return row[0] in (str(len(ids)), str(largest))
    is_apart = min(sources.min(), targets.min()) > 1
    if row[:2] == ["0", "1"] and table.delimiter == "," and len(sources) >= 10:
        return is_apart or (sources[0], targets[0]) == (0, 1)
    if not (is_apart and all(map(_is_word, row))):
        return False
    degrees = np.bincount(np.concatenate([sources, targets]))
    is_joined = len(sources) >= 10 and np.mean(degrees[sources] + degrees[targets] > 2) > 0.9
    shapes = {_shape(str(node)) for node in edges.nodes[2:HEAD]}
    return bool(is_joined) or shapes.isdisjoint(_shape(str(node)) for node in edges.nodes[:2])


def _commented(table: Table, options: Options) -> list[str] | None:
    """Find a comment with a name for each column that is not just a sentence of that length."""
    for comment in reversed(table.comments[-_COLUMNS:]):
        text = re.sub(r"^\s*[#%]+ *", "", comment)
        is_delimited = table.delimiter != WHITESPACE and table.delimiter in text
        cells = (
            text.rstrip(table.delimiter).split(table.delimiter)
            if is_delimited
            else re.findall(r"[^\s,;]+", text)
        )
        names = [cell.strip(' "') for cell in cells]
        if len(names) != len(table.columns) or any(":" in name for name in names):
            continue
        has_usual = named_ends(names) or named_columns(names, ID_NAMES.union(*WEIGHT_NAMES))
        is_square = len(table) == len(set(names)) == len(names) > 3
        if has_usual or is_square or options.header or _has_chosen_name(names, options):
            return names
        if not any(map(is_number, names)) and (
            (is_delimited and (table.delimiter == "\t" or ", " not in text))
            or re.match(r"#\w", comment)
            or paired_columns(names, range(len(names)))
            or all(map(is_usual, names[:2]))
        ):
            return names
    return None
