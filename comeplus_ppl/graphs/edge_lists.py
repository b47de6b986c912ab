"""Edge lists, adjacency lists and adjacency matrices in delimited text."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .cells import NUMBER, as_ids, contains, is_whole, number_cells
from .columns import Options, ambiguous_ends, choose_ends, choose_weight, named_ends, unused_note
from .edges import Edges
from .matrices import from_matrix, looks_like_adjacency
from .splitting import WHITESPACE, comment_pattern, choose_delimiter, split_rows, split_table
from .table import Table, is_number, named_columns

_UNEVEN_FIX = (
    "correct the line, put quotes around names with spaces, or for an adjacency list pass "
    "format='adjlist' (--format)"
)
_WEIGHT_FIX = (
    "correct the weight, put quotes around names with spaces, or ignore weights with "
    "weight=False (--unweighted)"
)
_ATTRIBUTE_DICT = re.compile(r"^([^#{\n][^{\n]*[ \t,;])\{('.*)?\} *$", re.M)


def read_edge_list(text: bytes, origin: str, options: Options) -> Edges:
    """Read a table with one edge in each row, or one that turns out to be a matrix."""
    start = text[:10_000].decode(errors="ignore")
    if "{" in start and _ATTRIBUTE_DICT.search(start):
        return _read_with_dicts(text.decode(), origin, options)
    table = split_table(text, origin, _is_usual_header, options.delimiter)
    if options.columns is None and (matrix := _as_matrix(table, forced=False)):
        return matrix
    edges = _table_edges(table, options)
    if re.match(r"# Directed graph|% *asym\b", start):  # SNAP and KONECT
        return replace(edges, directed=True)
    return _split_sides(edges) if re.match(r"% *bip\b", start) else edges


def read_adjacency_list(text: bytes, origin: str, options: Options) -> Edges:
    """Read lines that each give a node and then its neighbours."""
    comment = comment_pattern(text)
    delimiter = choose_delimiter(text, comment, options.delimiter)
    if delimiter == "\t" and options.delimiter is None:  # as in "node<tab>one two"
        delimiter = WHITESPACE
    index: dict[str, int] = {}
    sources: list[int] = []
    targets: list[int] = []
    for line, cells in split_rows(text, origin, delimiter, comment):
        if not cells[0] or cells[-1].endswith("}"):
            raise ValueError(f"{origin}, line {line}: expected a node and then only its neighbours")
        node, *neighbours = (index.setdefault(cell, len(index)) for cell in cells if cell)
        sources += [node] * len(neighbours)
        targets += neighbours
    nodes = as_ids(list(index))
    if len(set(nodes)) < len(nodes):
        nodes = list(index)
    return Edges(origin, nodes, np.array(sources, np.int32), np.array(targets, np.int32))


def read_text_matrix(text: bytes, origin: str, options: Options) -> Edges:
    """Read a square table of weights, with or without the nodes' names around it."""
    edges = _as_matrix(split_table(text, origin, lambda _: False, options.delimiter), forced=True)
    if edges is None:
        raise ValueError(f"{origin}: a matrix must be square, with the same names on both sides")
    return edges


def _as_matrix(table: Table, forced: bool) -> Edges | None:
    if len(table) != len(table.columns) or len(table) < 2:
        return None
    corner, *names = table.row(0)
    is_named = names == table.columns[0][1:].to_pylist() and (
        not corner or (len(names) > 2 and not is_number(corner))
    )
    if is_named:
        table = replace(table.split_header()[1], columns=[cells[1:] for cells in table.columns[1:]])
    columns = range(len(table))
    is_certain = is_named or forced
    if not is_certain and (table.widths or min(map(table.numeric_share, columns)) < 1):
        return None
    matrix = np.column_stack([table.numbers(column, 0, "correct the matrix") for column in columns])
    if not (is_certain or looks_like_adjacency(matrix)):
        return None
    edges = from_matrix(matrix, table.origin, as_ids(names) if is_named else None)
    return replace(edges, notes=[*table.notes, "read as an adjacency matrix"])


def _read_with_dicts(text: str, origin: str, options: Options) -> Edges:
    """Read ``a b {'weight': 4}``, as networkx writes, by putting the weight in the dict's place."""
    key = re.escape(repr(options.weight_name or "weight"))
    entry = re.compile(rf"{key}: (?:np\.\w+\()?'?([^,)']*)")

    def with_weight(line: re.Match[str]) -> str:
        weight = entry.search(line[2] or "")
        return line[1] + (weight[1] if weight and weight[1] != "None" else "NA")

    is_weighted = entry.search(text) is not None
    if options.weight_name and not is_weighted:
        raise ValueError(f"{origin}: no edge has the attribute {options.weight_name!r}")
    plain = _ATTRIBUTE_DICT.sub(with_weight, text).encode()
    table = split_table(plain, origin, lambda _: False, options.delimiter)
    if len(table.columns) > 3:
        row = int(np.argmax(table.widths)) if table.widths else 0
        raise table.error(row, "names hold the separator; write the file with delimiter='\\t'")
    weight = 3 if is_weighted and options.weight is not False else False
    edges = _table_edges(table, Options(columns=(1, 2), weight=weight, header=False))
    return replace(edges, notes=table.notes)


def _table_edges(table: Table, options: Options) -> Edges:
    if len(table.columns) == 1:
        raise table.error(
            0, "an edge needs two nodes; name the separator with delimiter= (--delimiter)"
        )
    has_header = _has_header(table, options) if options.header is None else options.header
    names, table = table.split_header() if has_header else ([""] * len(table.columns), table)
    if (
        len(names) > 3
        and options.columns is None
        and (not has_header or table.delimiter == WHITESPACE)
    ):
        table.check_even(_UNEVEN_FIX)
    source, target, ends_are_guessed = choose_ends(names, options, table.origin)
    nodes, sources, targets = number_cells(table.columns[source], table.columns[target])
    _check_ids(table, nodes, sources, targets)

    notes = [*table.notes, *_lookalike_note(nodes)]
    weight, is_guessed = choose_weight(names, (source, target), options, table.origin)
    if weight is not None and is_guessed and table.numeric_share(weight) == 0:
        if table.delimiter == WHITESPACE:
            table.check_even(_UNEVEN_FIX)
        weight = None
    weights = None if weight is None else table.numbers(weight, 1, _WEIGHT_FIX)
    is_unsure = ends_are_guessed and weights is None and not isinstance(nodes[0], int)
    if is_unsure and not np.isin(sources, targets).any():
        raise ambiguous_ends(table.origin)  # subject, relation, object; or names split at spaces
    if weights is not None and is_guessed and _are_timestamps(weights):
        weight = weights = None
    if weight is not None:
        notes.append(f"weights from column {names[weight] or weight + 1}")
    notes += unused_note(names, (source, target, weight))
    directed = any(  # Gephi's column
        contains(table.columns[column], "Directed") for column in named_columns(names, {"type"})
    )
    return Edges(
        table.origin, nodes, sources, targets, weights, directed, notes, table.lines.__getitem__
    )


def _is_usual_header(cells: list[str]) -> bool:
    """Whether cells name the two ends in words. Numbered names such as n1, n2 may be nodes."""
    ends = named_ends(cells)
    return ends is not None and cells[ends[0]][:-1] != cells[ends[1]][:-1]


def _has_header(table: Table, options: Options) -> bool:
    """Decide whether the first row names the columns, and refuse if nothing tells."""
    first, columns = table.row(0), range(len(table.columns))
    chosen = [str(choice).lower() for choice in (*(options.columns or ()), options.weight_name)]
    if any(cell.lower() in chosen and not cell.isdecimal() for cell in first if cell != "None"):
        return True
    if not first[0] and all(first[1:3]) and len(first) > 2:  # row names of pandas or R
        return True
    if first == [str(column) for column in columns]:  # pandas' names, if ids are text
        return len(table) > 2 and not any(table.numeric_share(column, 1) for column in (0, 1))
    if any(NUMBER.fullmatch(cell) for cell in first) or not all(first[:2]):
        return False
    ends = named_ends(first)
    pair = [first[column] for column in ends or (0, 1)]
    if any(cell in options.known for cell in pair):
        return False
    is_usual = _is_usual_header(first)
    if is_usual and len(first) > 2:
        return True
    below = [table.columns[column][1:] for column in ends or (0, 1)]
    if not is_usual or table.numeric_share(0, 1) < 1:
        recurs = [any(contains(cells, cell) for cells in below) for cell in pair]
        if is_usual and any(recurs):
            raise _ambiguous_header(table)
        if any(recurs):
            return False
    if is_usual:
        return True
    if len(table) == 1:
        return False
    if any(table.numeric_share(column, 1) == 1 and first[column] for column in columns):
        return True
    stem = pair[0][:-1]
    if ends and not any(cell.startswith(stem) for cell in below[0][:100].to_pylist()):
        return True
    _, sources, targets = number_cells(*below)
    degrees = np.bincount(np.concatenate([sources, targets]))
    if len(sources) >= 10 and (degrees[sources] + degrees[targets] > 2).all():
        raise _ambiguous_header(table)  # as an edge, it would be the only pair joined to no other
    return False


def _ambiguous_header(table: Table) -> ValueError:
    return table.error(
        0,
        f"it is ambiguous whether {table.row(0)[:4]} is a header or an edge; pass header=True or "
        "header=False (--header, --no-header)",
    )


def _check_ids(
    table: Table, nodes: list[Hashable], sources: np.ndarray, targets: np.ndarray
) -> None:
    if isinstance(nodes[0], int):
        return
    for position, node in enumerate(map(str, nodes)):
        if not node or "\n" in node:
            problem = "a node's name spans lines; check its quotes" if node else "a node is missing"
            row = int(np.argmax((sources == position) | (targets == position)))
            raise table.error(row, problem if node else f"{problem}; {_UNEVEN_FIX}")


def _lookalike_note(nodes: list[Hashable]) -> list[str]:
    """Point out the first two names that may be one name typed in two ways."""
    if isinstance(nodes[0], int):
        return []
    seen: dict[str, str] = {}
    for node in map(str, nodes):
        other = seen.setdefault(unicodedata.normalize("NFKC", node).casefold().rstrip("."), node)
        if other != node:
            return [f"{other!r} and {node!r} are different nodes"]
    return []


def _are_timestamps(values: np.ndarray) -> bool:
    """Whether all values are Unix times from 1980 to 2100, in seconds or in milliseconds."""
    low, high = values.min(), values.max()
    in_range = any(3e8 * unit <= low and high <= 4.2e9 * unit for unit in (1, 1000))
    return in_range and is_whole(values)


def _split_sides(edges: Edges) -> Edges:
    """KONECT numbers each side of a bipartite graph from 1, so name them L1, ... and R1, ..."""
    left, sources = np.unique(edges.sources, return_inverse=True)
    right, targets = np.unique(edges.targets, return_inverse=True)
    nodes: list[Hashable] = [f"L{edges.nodes[index]}" for index in left]
    nodes += [f"R{edges.nodes[index]}" for index in right]
    notes = [*edges.notes, "bipartite, so ids start with L or R"]
    return replace(edges, nodes=nodes, sources=sources, targets=targets + len(left), notes=notes)
