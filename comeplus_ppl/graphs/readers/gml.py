"""GML. networkx's parser refuses repeated edges and labels, which published files have."""

import html
import re
from collections.abc import Iterator

from .declarations import Declarations
from .edges import Edges
from .options import Options

_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]\n"]|[^\s\[\]"]+')
_ENTITY = re.compile(r"&#?\w{1,10};")


def read_gml(text: bytes, origin: str, options: Options) -> Edges:
    """Read the nodes by ``label`` (or ``name``) and the edges by ``weight`` (or ``value``)."""
    graph = Declarations(origin, options, is_text=True, weight_names=("weight", "value"))
    for line, path, values in _lists(text.decode(), graph):
        if path == ["graph", "node"]:
            name = values.get("label", values.get("name"))
            graph.add_node(line, values.get("id"), name, values.get("bipartite"))
        elif path == ["graph", "edge"]:
            graph.add_edge(line, values.pop("source", None), values.pop("target", None), values)
        elif path == ["graph"]:
            graph.directed = values.get("directed") == "1"
    return graph.edges()


def _lists(text: str, graph: Declarations) -> Iterator[tuple[int, list[str], dict[str, str]]]:
    """Yield each list as it closes: its first line, the keys that lead to it, and its values."""
    path: list[str] = []
    opened: list[tuple[int, dict[str, str]]] = [(1, {})]
    line, key = 1, None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n" or token[0] == "#":
            pass
        elif key is None and token == "]" and path:
            first_line, values = opened.pop()
            yield first_line, path, values
            path.pop()
        elif key is None and (token[0].isalpha() or token[0] == "_"):
            key = token.lower()
        elif key is None or token in ("]", '"'):
            raise graph.error(
                line, f"{token[:50]!r} is out of place; GML is pairs of key and value"
            )
        elif token == "[":
            path.append(key)
            opened.append((line, {}))
            graph.check_depth(line, path)
            key = None
        else:
            opened[-1][1][key] = _ENTITY.sub(lambda name: html.unescape(name[0]), token.strip('"'))
            key = None
        line += token.count("\n")
    if path:
        raise graph.error(opened[-1][0], "this list is never closed; check that the file is whole")
