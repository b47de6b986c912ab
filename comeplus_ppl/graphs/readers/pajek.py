"""Pajek. networkx's parser merges vertices whose labels repeat, which published files have."""

import re

from .declarations import Declarations
from .edges import Edges, check_node_count
from .options import Options

_TOKEN = re.compile(r'"[^"]*"|\S+')
_EDGE_SECTIONS = {"*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"}
_OTHER_PARTS = {"*partition", "*vector", "*permutation", "*cluster", "*hierarchy"}
_DRAWING_OPTIONS = {"c", "l", "p", "w"}  # colour, label, pattern, width


def read_pajek(text: bytes, origin: str, options: Options) -> Edges:
    """Read the first network of a .net or .paj file."""
    graph = Declarations(origin, options, is_text=True)
    section, row = "", 0
    for line, content in enumerate(text.decode().split("\n"), 1):
        tokens = [token.strip('"') for token in _TOKEN.findall(content)]
        if not tokens or tokens[0].startswith("%"):
            continue
        if tokens[0].startswith("*"):
            if section in _OTHER_PARTS and tokens[0].lower() == "*vertices":
                continue
            _check_whole(graph, line, section, row)
            section, row = tokens[0].lower(), 0
            if graph.names and section in {"*network", *_OTHER_PARTS}:
                break
            if section == "*vertices" and not graph.names:
                _declare_vertices(graph, line, tokens)
            elif section not in {"*network", *_EDGE_SECTIONS, *_OTHER_PARTS}:
                raise graph.error(line, f"expected *Edges, *Arcs or *Matrix, not {tokens[0]!r}")
        elif section == "*vertices" and tokens[0] in graph.names:
            graph.names[tokens[0]] = tokens[1] if len(tokens) > 1 else None
        elif section in _EDGE_SECTIONS:
            row += 1
            graph.directed |= not (section.startswith("*edges") or graph.sides)
            _add_edges(graph, line, section, row, tokens)
        elif section not in _OTHER_PARTS:
            raise graph.error(line, f"{tokens[0][:50]!r} is not a vertex that *Vertices counts")
    _check_whole(graph, line, section, row)
    return graph.edges()


def _check_whole(graph: Declarations, line: int, section: str, n_rows: int) -> None:
    height = len(graph.names) - sum(graph.sides.values())
    if section == "*matrix" and n_rows != height:
        raise graph.error(line, f"the matrix above has {n_rows} rows, but must have {height}")


def _declare_vertices(graph: Declarations, line: int, tokens: list[str]) -> None:
    if len(tokens) < 2 or not re.fullmatch("[0-9]{1,100}", tokens[1]):
        raise graph.error(line, "*Vertices must be followed by their number")
    check_node_count(int(tokens[1]), f"{graph.origin}, line {line}")
    graph.names = dict.fromkeys(map(str, range(1, int(tokens[1]) + 1)))
    if tokens[2:] and re.fullmatch("[1-9][0-9]{0,9}", tokens[2]):  # the size of the first mode
        graph.sides = {key: at >= int(tokens[2]) for at, key in enumerate(graph.names)}


def _add_edges(graph: Declarations, line: int, section: str, row: int, tokens: list[str]) -> None:
    if section == "*matrix":
        width = sum(graph.sides.values()) or len(graph.names)
        if len(tokens) != width:
            raise graph.error(line, f"a row of the matrix must have {width} values")
        for column, weight in enumerate(tokens, len(graph.names) - width + 1):
            if weight.strip("0."):
                graph.add_edge(line, str(row), str(column), {"weight": weight})
    elif section.endswith("list"):
        for target in tokens[1:]:
            graph.add_edge(line, tokens[0], target, {})
    else:
        has_weight = len(tokens) > 2 and tokens[2] not in _DRAWING_OPTIONS
        values = {"weight": tokens[2]} if has_weight else {}
        graph.add_edge(line, tokens[0], tokens[1] if tokens[1:] else None, values)
