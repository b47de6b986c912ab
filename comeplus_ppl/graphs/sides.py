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
    sides, positions = [], []
    for ends in (edges.sources, edges.targets):
        used = np.flatnonzero(np.bincount(ends)).tolist()
        ids: list[Any] = edges.nodes
        if all(isinstance(ids[at], int) for at in used):
            used.sort(key=ids.__getitem__)
        position = np.zeros(len(edges.nodes), np.int32)
        position[used] = np.arange(len(used))
        sides.append([edges.nodes[at] for at in used])
        positions.append(position[ends])
    return two_sided(replace(edges, sources=positions[0], targets=positions[1]), *sides)


def reordered(edges: Edges, order: np.ndarray) -> Edges:
    """The same edges, with the nodes at these positions first to last."""
    position = np.argsort(order).astype(np.int32)
    nodes = np.fromiter(edges.nodes, object, len(order))[order].tolist()
    return replace(
        edges, nodes=nodes, sources=position[edges.sources], targets=position[edges.targets]
    )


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
    edges = replace(edges, sides=np.bincount(is_second, minlength=2).tolist())
    return reordered(edges, np.argsort(is_second, kind="stable"))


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
    kinds, size = kinds_of_node(*names), len(edges.nodes)
    if kinds == 2 or set(map(type, edges.nodes)) != {int}:
        return kinds == 2
    ids = np.array(edges.nodes, float)
    start_alike, end_alike = (
        (edges.sources == at).any() and (edges.targets == at).any()
        for at in (int(ids.argmin()), int(ids.argmax()))
    )
    if kinds == 1 and (end_alike or not start_alike):
        return False
    loops = np.count_nonzero(edges.sources == edges.targets)
    out, into = (np.bincount(ends, minlength=size) for ends in (edges.sources, edges.targets))
    by_chance = out @ into / len(edges.sources)  # the pairs (7, 7) that two numberings would give
    if not by_chance or (by_chance > 5 and not loops):
        return False
    left, right = ids[out > 0], ids[into > 0]
    low, high = sorted(side.max() - ids.min() + 1 for side in (left, right))
    differ = low < 0.8 * high
    if kinds is None:
        is_ordered = len(set(np.unique(np.sign(ids[edges.sources] - ids[edges.targets]))) - {0}) < 2
        is_doubtful = (loops or differ) and not (is_ordered and not loops)
    else:
        are_counted = all(
            side.min() <= 1 and len(side) > 0.9 * np.ptp(side) for side in (left, right)
        )
        is_doubtful = are_counted and len(edges.sources) >= 10 and low > 2
        is_doubtful &= differ or (loops > 0 and low < high and len(left) + len(right) == low + high)
    if is_doubtful:
        columns = "the columns {!r} and {!r}".format(*names) if all(names) else "the two columns"
        raise ValueError(f"{edges.origin}: {columns} may each have a numbering of their own; {ASK}")
    return False
