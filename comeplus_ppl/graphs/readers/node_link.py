"""Node-link JSON, as networkx, D3 and Cytoscape write it."""

import json
from typing import Any

from .declarations import Declarations
from .edges import Edges
from .options import Options


def read_node_link(text: bytes, origin: str, options: Options) -> Edges:
    """Read ``nodes`` and ``links`` or ``edges``, which refer to them by id or by position."""
    graph = Declarations(origin, options, weight_names=("weight", "value"))
    try:
        document = json.loads(text)
        lists = document.get("elements", document)
        nodes, links = lists["nodes"], lists["links" if "links" in lists else "edges"]
        if "elements" in document:  # Cytoscape
            nodes, links = ([element["data"] for element in each] for each in (nodes, links))
        keys = [_hashable(node.get("id", node.get("name", at))) for at, node in enumerate(nodes)]
        ends = [_hashable([link.pop("source"), link.pop("target")]) for link in links]
        used = {end for pair in ends for end in pair}
        # Cytoscape's ids are text even where its links have numbers, and D3 counts the nodes.
        spelled = {end: str(end) for end in used}
        counted = {end: keys[end] for end in used if end in range(len(keys))}
        readings = ({end: end for end in used}, spelled, counted)
        key_of = next((r for r in readings if len(r) == len(used) and {*r.values()} <= {*keys}), {})
    except (LookupError, TypeError, AttributeError, RecursionError, ValueError) as error:
        raise ValueError(
            f"{origin}: JSON must be one object with a list of 'nodes' and one of 'links' or "
            f"'edges', as networkx.node_link_data gives ({type(error).__name__}: {error})"
        ) from None
    for key, node in zip(keys, nodes, strict=True):
        graph.add_node(0, key, None, node.get("bipartite"))
    for (source, target), link in zip(ends, links, strict=True):
        graph.add_edge(0, key_of.get(source, source), key_of.get(target, target), link)
    graph.directed = document.get("directed") is True
    return graph.edges()


def _hashable(node: Any) -> Any:
    return tuple(map(_hashable, node)) if isinstance(node, list) else node
