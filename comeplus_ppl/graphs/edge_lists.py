"""Edge lists, adjacency lists and adjacency matrices in delimited text."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .cells import as_ids, contains, is_whole, lookalikes, number_cells
from .columns import Options, ambiguous_ends, choose_ends, choose_weight, named_ends, unused_note
from .edges import Edges
from .headers import is_usual_header, starts_with_header
from .matrices import from_matrix, looks_like_adjacency
from .splitting import WHITESPACE, choose_delimiter, comment_pattern, split_rows, split_table
from .table import Table, is_number, named_columns

NETWORKX_ADJLIST = rb"#.*\n# GMT "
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
    if "{" in start and (first := _ATTRIBUTE_DICT.search(start)):
        return _read_with_dicts(text.decode(), origin, replace(options, delimiter=first[1][-1]))
    table = split_table(text, origin, is_usual_header, options.delimiter)
    if options.columns is None and (matrix := _as_matrix(table, forced=False)):
        return matrix
    edges = _table_edges(table, options, _commented_names(start, table))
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
    n_rows = 0
    for line, cells in split_rows(text, origin, delimiter, comment):
        n_rows += 1
        if not cells[0] or cells[-1].endswith("}"):
            raise ValueError(f"{origin}, line {line}: expected a node and then only its neighbours")
        node, *neighbours = (index.setdefault(cell, len(index)) for cell in cells if cell)
        sources += [node] * len(neighbours)
        targets += neighbours
    if re.match(NETWORKX_ADJLIST, text) and n_rows != len(index):  # it writes a row for each node
        raise ValueError(f"{origin}: names hold the separator; write the graph as GraphML")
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
    is_named = names == table.columns[0][1:].to_pylist() and not is_number(corner)
    if is_named:
        table = replace(table.split_header()[1], columns=[cells[1:] for cells in table.columns[1:]])
    columns = range(len(table))
    if not forced and (table.widths or min(map(table.numeric_share, columns)) < 1):
        return None
    matrix = np.column_stack([table.numbers(column, 0, "correct the matrix") for column in columns])
    if not (forced or (is_named and len(names) > 3) or looks_like_adjacency(matrix)):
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


def _commented_names(start: str, table: Table) -> list[str] | None:
    """The names in a comment just above the rows, as SNAP and ``numpy.savetxt`` write them."""
    above = "".join(start.split("\n")[: table.lines[0] - 1][-1:])
    names = re.findall(r"[^\s,;#%]+", above)
    return names if len(names) == len(table.columns) and is_usual_header(names) else None


def _table_edges(table: Table, options: Options, names: list[str] | None = None) -> Edges:
    if len(table.columns) == 1:
        raise table.error(
            0, "an edge needs two nodes; name the separator with delimiter= (--delimiter)"
        )
    notes = list(table.notes)
    has_header = starts_with_header(table, options)
    if has_header:
        names, table = table.split_header()
        notes += [] if named_ends(names) else [f"{names[:4]} was read as a header"]
    names = names or [""] * len(table.columns)
    may_shift = not has_header or table.delimiter == WHITESPACE
    if may_shift and len(names) > 3 and options.columns is None:
        table.check_even(_UNEVEN_FIX)

    source, target, ends_are_guessed = choose_ends(names, options, table.origin)
    nodes, sources, targets = number_cells(table.columns[source], table.columns[target])
    weight, weights = _weights(table, names, (source, target), options)
    if isinstance(nodes[0], str):
        _check_names(table, nodes, sources, targets)
        if ends_are_guessed and weights is None and not np.isin(sources, targets).any():
            raise ambiguous_ends(table.origin)  # subject, relation, object; or names with spaces
        if pair := lookalikes(nodes):
            notes.append(f"{pair} are different nodes")
    if weight is not None:
        notes.append(f"weights from column {names[weight] or weight + 1}")
    notes += unused_note(names, (source, target, weight))
    directed = any(  # Gephi's column
        contains(table.columns[column], "Directed") for column in named_columns(names, {"type"})
    )
    return Edges(
        table.origin, nodes, sources, targets, weights, directed, notes, table.lines.__getitem__
    )


def _weights(
    table: Table, names: list[str], ends: tuple[int, int], options: Options
) -> tuple[int, np.ndarray] | tuple[None, None]:
    """Return the column of weights and its values. An unnamed one may be words or times instead."""
    column, is_guessed = choose_weight(names, ends, options, table.origin)
    if column is None:
        return None, None
    if is_guessed and table.numeric_share(column) == 0 and not _has_number(table, column):
        if table.delimiter == WHITESPACE:
            table.check_even(_UNEVEN_FIX)
        return None, None
    weights = table.numbers(column, 1, _WEIGHT_FIX)
    return (None, None) if is_guessed and _are_timestamps(weights) else (column, weights)


def _has_number(table: Table, column: int) -> bool:
    return any(map(is_number, table.columns[column].unique().to_pylist()))


def _check_names(
    table: Table, nodes: list[Hashable], sources: np.ndarray, targets: np.ndarray
) -> None:
    for position, name in enumerate(map(str, nodes)):
        if not name or "\n" in name:
            row = int(np.argmax((sources == position) | (targets == position)))
            if name:
                raise table.error(row, "a node's name spans lines; check its quotes")
            raise table.error(
                row,
                f"a node is missing from {table.row(row)[:4]}; complete or remove the line, or for "
                "an adjacency list pass format='adjlist' (--format)",
            )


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
