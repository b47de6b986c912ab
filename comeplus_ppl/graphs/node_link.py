"""Node-link JSON, as networkx, D3 and Cytoscape write it."""

import json
from typing import Any

from .declarations import Declarations
from .edges import Edges
from .options import Options


def read_node_link(text: bytes, origin: str, options: Options) -> Edges:
    """Read ``nodes`` and ``links`` or ``edges``. D3's links may refer to nodes by position."""
    graph = Declarations(origin, options, weight_names=("weight", "value"))
    try:
        document = json.loads(text)
        lists = document.get("elements", document)
        nodes = [
            dict(node.get("data", node) if "elements" in document else node)
            if isinstance(node, dict)
            else {"id": node}
            for node in lists["nodes"]
        ]
        links = lists["links" if "links" in lists else "edges"]
        links = [dict(link["data"] if "elements" in document else link) for link in links]
        keys = [_hashable(node.get("id", node.get("name", at))) for at, node in enumerate(nodes)]
        ends = [
            [
                _hashable(link.pop(a, link.pop(b, None)))
                for a, b in (("source", "from"), ("target", "to"))
            ]
            for link in links
        ]
        used = {end for pair in ends for end in pair}
        by_position = not used <= set(keys) and used <= set(range(len(keys)))
    except (LookupError, TypeError, AttributeError, RecursionError, ValueError) as error:
        raise ValueError(
            f"{origin}: JSON must be one object with a list of 'nodes' and one of 'links' or "
            f"'edges', as networkx.node_link_data gives ({type(error).__name__}: {error})"
        ) from None
    for at, (key, node) in enumerate(zip(keys, nodes, strict=True)):
        graph.add_node(0, at if by_position else key, key, node.get("bipartite"))
    for (source, target), link in zip(ends, links, strict=True):
        graph.add_edge(0, source, target, link)
    graph.directed = document.get("directed") is True
    return graph.edges()


def _hashable(node: Any) -> Any:
    return tuple(map(_hashable, node)) if isinstance(node, list) else node
