"""Pajek. networkx's parser merges vertices whose labels repeat, which published files have."""

import re

from .columns import Options
from .declarations import Declarations
from .edges import Edges, check_node_count

_TOKEN = re.compile(r'"[^"]*"|\S+')
_EDGE_SECTIONS = {"*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"}
_DRAWING_OPTIONS = {"c", "l", "p", "w"}  # colour, label, pattern, width


def read_pajek(text: bytes, origin: str, options: Options) -> Edges:
    """Read the first network of a .net or .paj file."""
    graph = Declarations(origin, None)
    section, row = "", 0
    for line, content in enumerate(text.decode().split("\n"), 1):
        tokens = [token.strip('"') for token in _TOKEN.findall(content)]
        if not tokens or tokens[0].startswith("%"):
            continue
        if tokens[0].startswith("*"):
            section, row = tokens[0].lower(), 0
            if graph.names and section in {"*network", "*partition", "*vector"}:
                break
            if section == "*vertices" and not graph.names:
                _declare_vertices(graph, line, tokens)
            elif section not in {"*network", *_EDGE_SECTIONS}:
                raise graph.error(line, f"expected *Edges, *Arcs or *Matrix, not {tokens[0]!r}")
        elif section == "*vertices" and tokens[0] in graph.names:
            graph.names[tokens[0]] = tokens[1] if len(tokens) > 1 else None
        elif section in _EDGE_SECTIONS:
            row += 1
            graph.directed |= not section.startswith("*edges")
            _add_edges(graph, line, section, row, tokens)
        else:
            raise graph.error(line, f"{tokens[0][:50]!r} is not a vertex that *Vertices counts")
    return graph.edges()


def _declare_vertices(graph: Declarations, line: int, tokens: list[str]) -> None:
    if len(tokens) < 2 or not re.fullmatch("[0-9]{1,100}", tokens[1]):
        raise graph.error(line, "*Vertices must be followed by their number")
    check_node_count(int(tokens[1]), f"{graph.origin}, line {line}")
    graph.names = dict.fromkeys(map(str, range(1, int(tokens[1]) + 1)))


def _add_edges(graph: Declarations, line: int, section: str, row: int, tokens: list[str]) -> None:
    if section == "*matrix":
        if len(tokens) != len(graph.names):
            raise graph.error(line, f"a row of the matrix must have {len(graph.names)} values")
        for column, weight in enumerate(tokens, 1):
            if weight.strip("0."):
                graph.add_edge(line, str(row), str(column), weight)
    elif section.endswith("list"):
        for target in tokens[1:]:
            graph.add_edge(line, tokens[0], target, None)
    else:
        has_weight = len(tokens) > 2 and tokens[2] not in _DRAWING_OPTIONS
        graph.add_edge(
            line, tokens[0], tokens[1] if tokens[1:] else None, tokens[2] if has_weight else None
        )
