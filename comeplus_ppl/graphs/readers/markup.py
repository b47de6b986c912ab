"""GraphML and GEXF, streamed through Expat so that errors have a line and entities are refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from .declarations import Declarations
from .edges import Edges
from .options import Options

_STRUCTURE = {"source", "target", "directed", "type"}


@dataclass
class _Element:
    """An open element. ``values`` are those of its data and attvalue children, by their key."""

    tag: str
    line: int
    attributes: dict[str, str]
    text: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)


def read_markup(data: bytes, origin: str, options: Options) -> Edges:
    """Read GraphML or GEXF, which agree on how nodes and edges are written."""
    graph = Declarations(origin, options, is_text=True)
    titles: dict[tuple[str, str], str] = {}  # (node or edge, key) to the attribute's name
    defaults: dict[str, str] = {}

    def close(element: _Element, parent: _Element) -> None:
        get, text = element.attributes.get, "".join(element.text).strip()
        if element.tag == "default":
            parent.values["default"] = text
        elif element.tag in ("key", "attribute"):
            title = (get("attr.name") or get("title") or get("id") or "").lower()
            owner = get("for") or parent.attributes.get("class", "all")
            for tag in ("node", "edge") if owner == "all" else (owner,):
                titles[tag, get("id", "")] = title
                if tag == "edge" and "default" in element.values:
                    defaults[title] = element.values["default"]
        elif element.tag == "data":
            parent.values[get("key", "")] = text
        elif element.tag == "attvalue":
            parent.values[get("for") or get("id", "")] = get("value", "")
        elif element.tag == "attvalues":
            parent.values |= element.values
        elif element.tag == "node":
            is_numbered_by_igraph = re.fullmatch("n[0-9]+", get("id", ""))
            name = values(element).get("name") if is_numbered_by_igraph else None
            graph.add_node(
                element.line, get("id"), get("label", name), values(element).get("bipartite")
            )
        elif element.tag == "edge":
            own = {key: text for key, text in element.attributes.items() if key not in _STRUCTURE}
            graph.add_edge(
                element.line, get("source"), get("target"), defaults | own | values(element)
            )
            graph.directed |= get("directed") == "true" or get("type") == "directed"
        elif element.tag == "graph":
            graph.directed |= "directed" in (get("edgedefault"), get("defaultedgetype"))
        elif element.tag == "hyperedge":
            raise graph.error(element.line, "hyperedges are not supported; write them as pairs")

    def values(element: _Element) -> dict[str, str]:
        return {titles.get((element.tag, key), key): text for key, text in element.values.items()}

    _parse(data, graph, close)
    return graph.edges()


def _parse(data: bytes, graph: Declarations, close: Callable[[_Element, _Element], None]) -> None:
    """Call ``close`` with each element and its parent as the element ends."""
    parser = expat.ParserCreate()
    opened = [_Element("", 1, {})]

    def start(name: str, attributes: dict[str, str]) -> None:
        tag, line = name.rpartition(":")[2], parser.CurrentLineNumber
        if len(opened) == 1 and tag not in ("graphml", "gexf"):
            raise graph.error(
                line, f"XML of the type <{name[:50]}> is not supported; write GraphML"
            )
        opened.append(_Element(tag, line, attributes))
        graph.check_depth(line, opened)

    def refuse_entity(*_: object) -> None:
        raise graph.error(parser.CurrentLineNumber, "XML entities are not allowed; remove them")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: close(opened.pop(), opened[-1])
    parser.CharacterDataHandler = lambda text: opened[-1].text.append(text)
    parser.EntityDeclHandler = refuse_entity
    parser.buffer_text = True
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        if str(error).startswith(graph.origin):
            raise
        raise graph.error(parser.CurrentLineNumber, f"not valid XML ({error})") from None
