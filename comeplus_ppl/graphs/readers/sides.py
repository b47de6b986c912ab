"""The two sides of a bipartite graph: keeping them apart, and telling whether there are two."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .edges import Edges
from .names import kinds_of_node

PREFIXES = "L", "R"
SHARED_IDS = "the sides share ids, so ids start with L or R"
ASK = (
    "pass bipartite=True (--bipartite) if they are two kinds of node, or else bipartite=False "
    "(--no-bipartite)"
)


def two_sided(edges: Edges, left: list[Hashable], right: list[Hashable]) -> Edges:
    """Make the sources positions in ``left``, and the targets in ``right``.

    If an id occurs on both sides, every id gets its side's prefix.
    """
    nodes, notes = [*left, *right], edges.notes
    if not set(map(str, left)).isdisjoint(map(str, right)):
        nodes = prefixed(left, right)
        notes = [*notes, SHARED_IDS]
    targets, sides = edges.targets + len(left), [len(left), len(right)]
    return replace(edges, nodes=nodes, targets=targets, directed=False, notes=notes, sides=sides)


def prefixed(*sides: Sequence[Hashable]) -> list[Hashable]:
    return [f"{mark}{node}" for mark, side in zip(PREFIXES, sides, strict=True) for node in side]


def split_columns(edges: Edges) -> Edges:
    """Make the sources one side and the targets the other. Integer ids are put in order."""
    ids: list[Any] = edges.nodes
    sides, positions = [], []
    for ends in (edges.sources, edges.targets):
        used = np.flatnonzero(np.bincount(ends)).tolist()
        if all(isinstance(ids[at], int) for at in used):
            used.sort(key=ids.__getitem__)
        position = np.zeros(len(ids), np.int32)
        position[used] = np.arange(len(used))
        sides.append([ids[at] for at in used])
        positions.append(position[ends])
    return two_sided(replace(edges, sources=positions[0], targets=positions[1]), *sides)


def with_sides(edges: Edges, marks: Sequence[Any], bipartite: bool | None) -> Edges:
    """Sort nodes into the sides that their marks declare, or that ``bipartite=True`` asks for."""
    kinds = sorted(set(map(str, marks)))
    if bipartite is not False and len(kinds) == 2 and None not in marks:
        is_second = np.array([str(mark) == kinds[1] for mark in marks])
    elif bipartite:
        is_second = _colours(edges)
    else:
        return edges
    inside = is_second[edges.sources] == is_second[edges.targets]
    if inside.any():
        pair = tuple(edges.nodes[ends[inside][0]] for ends in (edges.sources, edges.targets))
        problem = f"is not bipartite, since the edge {pair} lies within one side"
        if bipartite:
            raise ValueError(f"{edges.origin}: {problem}; leave out bipartite= (--bipartite)")
        return replace(edges, notes=[*edges.notes, f"it {problem}"])
    order = np.argsort(is_second, kind="stable")
    position, sides = np.argsort(order), np.bincount(is_second, minlength=2).tolist()
    edges = replace(edges, sources=position[edges.sources], targets=position[edges.targets])
    return replace(edges, nodes=[edges.nodes[at] for at in order], sides=sides)


def _colours(edges: Edges) -> np.ndarray:
    """Two-colour each component, from its first node. In the double cover it falls in two."""
    from scipy.sparse.csgraph import connected_components

    size = len(edges.nodes)
    links = sparse.coo_array(
        (np.ones(len(edges.sources)), (edges.sources, edges.targets)), (size, size)
    )
    parts = connected_components(sparse.block_array([[None, links], [links, None]]), False)[1]
    return parts[:size] > parts[size:]


def are_two_kinds(edges: Edges, names: Sequence[object]) -> bool:
    """Whether the two columns of an edge list hold different kinds of node. Asks if in doubt.

    The doubt is about numbers: user 7 and film 7 would become one node.
    """
    kinds, sources, targets = kinds_of_node(*names), edges.sources, edges.targets
    has_loops = (sources == targets).any()
    if kinds == 2 or (kinds == 1 and not has_loops) or not edges.are_numbered:
        return kinds == 2
    ids = np.fromiter(edges.nodes, float, len(edges.nodes))
    last = int(ids.argmax())
    if kinds == 1 and last in sources and last in targets:
        return False
    out, into = (np.bincount(ends, minlength=len(ids)) for ends in (sources, targets))
    short, long = sorted((ids[out > 0], ids[into > 0]), key=np.max)
    low, high = short.max() - ids.min() + 1, long.max() - ids.min() + 1
    if kinds == 1:  # both count from the start, one goes further, and nodes have several edges
        is_counted = short.min() == long.min() <= 1 and len(short) > max(0.9 * low, 2)
        is_doubtful = is_counted and 2 * low < len(short) + len(long) < len(sources)
    else:  # a lack of self-loops tells nothing if chance would give few
        steps = ids[sources] - ids[targets]
        is_unordered, by_chance = steps.min() < 0 < steps.max(), out @ into / len(sources)
        is_doubtful = has_loops or (low < 0.8 * high and is_unordered and 0 < by_chance <= 5)
    if is_doubtful:
        columns = "the columns {!r} and {!r}".format(*names) if all(names) else "the two columns"
        raise ValueError(f"{edges.origin}: {columns} may each have a numbering of their own; {ASK}")
    return False
