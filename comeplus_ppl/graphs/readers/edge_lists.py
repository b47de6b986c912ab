"""From a table, or from lists of neighbours, to edges."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from .cells import HEAD, as_arrow, holds, lengths, lookalikes, number_cells
from .edges import Edges
from .ends import UNEVEN_FIX, choose_ends, choose_weights, data_columns
from .formats import NETWORKX_ADJLIST
from .headers import check_first_row, with_header
from .matrix_tables import as_matrix
from .names import named_columns, named_ends, unused_note
from .options import Options
from .sides import are_two_kinds, split_columns, with_sides
from .splitting import WHITESPACE, dialect_of, split_rows, split_table
from .table import Table

_ATTRIBUTE_DICT = re.compile(r"^([^#{\n][^{\n]*[ \t,;])\{('.*)?\} *$", re.M)


def read_delimited(text: bytes, origin: str, options: Options) -> Edges:
    """Read delimited text: an edge in each row, or a matrix."""
    start = text[:10_000].decode(errors="ignore")
    if "{" in start and (first := _ATTRIBUTE_DICT.search(start)):
        return _read_with_dicts(text.decode(), origin, replace(options, delimiter=first[1][-1]))
    declared = re.match(r"(?:# (Directed|Undirected) graph|% *(asym|sym|bip)\b)", start)
    kind = declared and declared[declared.lastindex or 0]  # by SNAP or KONECT
    if kind and options.bipartite is None:
        options = replace(options, bipartite=kind == "bip")
    if kind and not options.format:
        options = replace(options, format="edgelist", columns=options.columns or (1, 2))
    table = with_header(split_table(text, origin, options.delimiter), options, of_edges=True)
    edges = from_table(table, options)
    return replace(edges, directed=True) if kind in ("Directed", "asym") else edges


def from_table(table: Table, options: Options) -> Edges:
    """The one step that decides what a table is."""
    if not len(table):
        raise ValueError(f"{table.origin}: has no edges; the table is empty")
    if matrix := as_matrix(table, options):
        return matrix
    names, notes = table.names, list(table.notes)
    may_shift = not table.header or table.delimiter == WHITESPACE
    if may_shift and len(names) > 3 and not options.columns:
        table.check_even(UNEVEN_FIX)
    ends = choose_ends(table, options)
    edges = Edges(table.origin, *table.ends(*ends), place_of=table.place)
    if len(names) > 3 and not (options.columns or named_ends(names)):
        _check_not_entries(table, edges, ends)
    column, weights = choose_weights(table, ends, options) or (None, None)
    if not edges.are_numbered:
        _check_nodes(table, edges)
        notes += [f"{pair} are different nodes" for pair in lookalikes(edges.nodes)]
    if table.delimiter and options.header is None:
        check_first_row(table, edges, ends)
    if table.header and named_ends(names) != ends:
        if not options.columns and len(edges.nodes) == 2 * len(table) > 4:  # as in id, name, age
            raise ValueError(
                f"{table.origin}: no node is in two rows, so this may be a table of nodes; if it "
                "is one of edges, name the two ends with columns= (--columns)"
            )
        notes.append("nodes from the columns {!r} and {!r}".format(*(names[at] for at in ends)))
    if column is not None:
        notes.append(f"weights from column {names[column] or column + 1}")
    unused = [names[at] or at + 1 for at in data_columns(table) if at not in (*ends, column)]
    notes += unused_note("columns", unused)
    directed = any("Directed" in table.cells(at, HEAD) for at in named_columns(names, {"type"}))
    bipartite = options.bipartite
    if bipartite is None and not options.known:
        bipartite = are_two_kinds(edges, [names[at] for at in ends])
    edges = replace(edges, weights=weights, directed=directed, notes=notes)
    return split_columns(edges) if bipartite else edges


def _check_not_entries(table: Table, edges: Edges, ends: tuple[int, int]) -> None:
    """Refuse guessed ends that make few nodes or many self-loops, or lead long unnamed rows."""
    are_alike = len(edges.nodes) < 3 or np.mean(edges.sources == edges.targets) > 0.25
    if (are_alike and len(table) > 4) or (not table.header and len(table.names) > len(table) + 3):
        raise ValueError(
            f"{table.origin}: columns {ends[0] + 1} and {ends[1] + 1} look like entries of a "
            "matrix; keep text only in its first row and column, or for a list of edges name the "
            "two ends with columns= (--columns)"
        )


def _check_nodes(table: Table, edges: Edges) -> None:
    """Refuse the first row in which a node is missing or, in text, spans lines."""
    is_text = bool(table.delimiter)
    for position, name in enumerate(edges.nodes):
        if name is None or name == "" or name != name or (is_text and "\n" in str(name)):
            row = int(np.argmax((edges.sources == position) | (edges.targets == position)))
            if not is_text:
                raise ValueError(f"{table.origin}: row {table.lines[row]} lacks a node; drop it")
            if name:
                raise table.error(row, "a node's name spans lines; check its quotes")
            cells = table.rows(row).first_row()[:4]
            raise table.error(row, f"a node is missing from {cells}; {UNEVEN_FIX}")


def read_adjacency_list(text: bytes, origin: str, options: Options) -> Edges:
    """Read lines that each give a node and its neighbours. SIF has a relation between them."""
    (dialect, _), is_sif = dialect_of(text, options.delimiter), options.format == "sif"
    if options.delimiter is None and (is_sif or dialect.delimiter == "\t"):  # "node<tab>one two"
        dialect = dialect._replace(delimiter="\t" if is_sif and b"\t" in text else WHITESPACE)
    cells, starts, widths, lines, _ = split_rows(text, origin, dialect)
    is_faulty = (lengths(cells)[starts] == 0) | (is_sif & (widths == 2))
    is_faulty |= holds(pc.ends_with(cells, "}"))[starts + widths - 1]
    for line in lines[is_faulty][:1]:
        expected = "a relation and its targets" if is_sif else "only its neighbours"
        raise ValueError(f"{origin}, line {line}: expected a node and then {expected}")
    cells = cells if is_sif else pc.ascii_rtrim(cells, ":")
    is_node = lengths(cells) > 0
    is_node[starts + 1] &= not is_sif
    # Each node is paired with the first of its row, which is so declared by a pair with itself.
    places = np.flatnonzero(is_node)
    heads = starts[np.searchsorted(starts, places, "right") - 1]
    nodes, sources, targets = number_cells(*(cells.take(as_arrow(at)) for at in (heads, places)))
    edges = Edges(origin, nodes, sources[heads != places], targets[heads != places])
    is_from_networkx = re.match(NETWORKX_ADJLIST, text)
    if is_from_networkx and len(starts) != len(nodes):  # it writes a row for each node
        raise ValueError(f"{origin}: names hold the separator; write the graph as GraphML")
    if options.bipartite and not (is_from_networkx or is_sif):
        return split_columns(edges)
    return with_sides(edges, (), options.bipartite)


def _read_with_dicts(text: str, origin: str, options: Options) -> Edges:
    """Read ``a b {'weight': 4}``, as networkx writes, by putting the weight in the dict's place."""
    name = options.weight_name or "weight"
    entry = re.compile(rf"{re.escape(repr(name))}: (?:np\.\w+\()?'?([^,)']*)")

    def with_weight(line: re.Match[str]) -> str:
        weight = entry.search(line[2] or "")
        return line[1] + (weight[1] if weight and weight[1] != "None" else "NA")

    is_weighted = entry.search(text) is not None
    if options.weight_name and not is_weighted:
        raise ValueError(f"{origin}: no edge has the attribute {options.weight_name!r}")
    table = split_table(_ATTRIBUTE_DICT.sub(with_weight, text).encode(), origin, options.delimiter)
    if len(table.columns) < 3:
        raise ValueError(f"{origin}: multiline adjacency lists are not supported; write GraphML")
    if len(table.columns) > 3:
        row = int(np.argmax(table.widths)) if table.widths else 0
        raise table.error(row, "names hold the separator; write the file with delimiter='\\t'")
    weight = 3 if is_weighted and options.weight is not False else False
    edges = from_table(table, Options(None, (1, 2), weight, header=False, bipartite=False))
    unused = [key for key in dict.fromkeys(re.findall(r"'(\w+)': ", text[:100_000])) if key != name]
    edges = replace(edges, notes=table.notes + unused_note("edge attributes", unused))
    return with_sides(edges, (), options.bipartite)
