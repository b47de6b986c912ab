"""Merge-split proposals (Jain and Neal, J. Comput. Graph. Stat. 13, 2004).

Two nodes are picked without regard to the labels. If they share a community, a split is proposed,
and otherwise a merge. Restricted Gibbs scans find the split, and the last one's probability enters
the Metropolis ratio. Proposals that touch different communities are made side by side.
"""

from math import exp, log, log1p
from typing import Any, NamedTuple

import numpy as np

from .links import KINDS, Links, kernel, tabulate

SCANS = 3
"""Restricted scans before the one that counts."""


class Moves(NamedTuple):
    """Some proposals. One that was not made has a ``log_odds`` of −∞.

    Attributes:
        slots: (moves, 2) the two communities. A split's second is empty, and a merge empties it.
        is_split: (moves,).
        rows: (moves, 3, columns) the table's rows for either side and for their union.
        log_odds: (moves,) the part of the log Metropolis ratio that no block gives.
    """

    slots: Any
    is_split: Any
    rows: Any
    log_odds: Any

    @classmethod
    def none(cls, count: int, columns: int) -> "Moves":
        slots, rows = np.zeros((count, 2), np.int32), np.zeros((count, 3, columns))
        return cls(slots, np.zeros(count, bool), rows, np.full(count, -np.inf))


@kernel
def propose(
    links: Links,
    labels: np.ndarray,
    count: int,
    reserved: int,
    between: np.ndarray,
    moves: Moves,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fill ``moves``, and give each node's side: 2 · move + (0 or 1), or −1 if none touches it.

    Args:
        count: The number of communities, with the empty ones.
        reserved: The first so many stand for known labels, and cannot be merged away.
        between: The field between communities, and then the coupling of each class of edge there.
    """
    n_nodes, classes = len(labels), len(between) - 1
    move_of, is_used = np.full(count, -1, np.int32), np.zeros(count, np.bool_)
    for i in range(n_nodes):
        is_used[labels[i]] = True
    anchors, vacant = np.full((len(moves.slots), 2), -1, np.int32), count - 1
    for move in range(len(anchors)):
        i, j = _pick(links, rng)
        first, second = labels[i], labels[j]
        if i == j or move_of[first] >= 0 or move_of[second] >= 0:
            continue
        if first == second:
            while vacant >= 0 and is_used[vacant]:
                vacant -= 1
            second, vacant = vacant, vacant - 1
        if second >= reserved:
            move_of[first] = move_of[second] = move
            moves.slots[move, 0], moves.slots[move, 1] = first, second
            anchors[move, 0], anchors[move, 1], moves.is_split[move] = i, j, labels[j] == first

    sides, members = np.full(n_nodes, -1, np.int32), np.empty(n_nodes, np.int32)
    for move in range(len(anchors)):
        if anchors[move, 0] < 0:
            continue
        size, (i, j), (first, second) = 0, anchors[move], moves.slots[move]
        for node in range(n_nodes):
            if move_of[labels[node]] == move and node != i and node != j:
                members[size] = node
                size += 1
        _launch(links, labels, move_of, move, i, j, members[:size], sides, rng)
        log_chance = 0.0
        for scan in range(SCANS + 1):
            held = second if scan == SCANS and not moves.is_split[move] else -1
            log_chance = _scan(links, labels, held, move, i, j, members[:size], sides, between, rng)
        for node in range(n_nodes):  # a hint to stay counts against the split
            if sides[node] == 2 * move + 1 and links.hints[node] == first:
                log_chance += links.hint_strengths[node]
        moves.log_odds[move] = -log_chance if moves.is_split[move] else log_chance

    parts = np.zeros((2 * len(anchors), moves.rows.shape[2]))
    tabulate(links, sides, classes, parts)
    for move in range(len(anchors)):
        for column in range(parts.shape[1]):
            one, other = parts[2 * move, column], parts[2 * move + 1, column]
            moves.rows[move, 0, column], moves.rows[move, 1, column] = one, other
            moves.rows[move, 2, column] = one + other
    for i in range(n_nodes):
        if sides[i] >= 0 and sides[i] % 2:
            for entry in range(links.offsets[i], links.offsets[i + 1]):
                if sides[links.neighbours[entry]] == sides[i] - 1:
                    moves.rows[sides[i] // 2, 2, KINDS + links.kinds[entry]] += 1
    return sides


@kernel
def _pick(links: Links, rng: np.random.Generator) -> tuple[int, int]:
    """A node, and another that is either any node or a few steps away."""
    n_nodes = len(links.propensities)
    i = j = int(rng.random() * n_nodes)
    if rng.random() < 0.25:
        return i, int(rng.random() * n_nodes)
    for _ in range(1 + int(rng.random() * 8)):
        degree = links.offsets[j + 1] - links.offsets[j]
        if degree > 0:
            j = links.neighbours[links.offsets[j] + int(rng.random() * degree)]
    return i, j


@kernel
def _launch(
    links: Links,
    labels: np.ndarray,
    move_of: np.ndarray,
    move: int,
    i: int,
    j: int,
    members: np.ndarray,
    sides: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Give each member the side of the nearer of i and j, or any side if it reaches neither."""
    queue = np.empty(len(members) + 2, np.int32)
    queue[0], queue[1], sides[i], sides[j], head, tail = i, j, 2 * move, 2 * move + 1, 0, 2
    while head < tail:
        node, head = queue[head], head + 1
        for entry in range(links.offsets[node], links.offsets[node + 1]):
            other = links.neighbours[entry]
            if sides[other] < 0 and move_of[labels[other]] == move:
                sides[other], queue[tail], tail = sides[node], other, tail + 1
    for node in members:
        if sides[node] < 0:
            sides[node] = 2 * move + (rng.random() < 0.5)


@kernel
def _scan(
    links: Links,
    labels: np.ndarray,
    held: int,
    move: int,
    i: int,
    j: int,
    members: np.ndarray,
    sides: np.ndarray,
    between: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Draw each member's side under Poisson rates fitted to the sides, and give the log chance.

    If a community is ``held``, the draws are forced: its nodes take the second side.
    """
    offsets, neighbours, kinds, _, propensities = links[:5]
    sizes, volumes, ends = np.zeros(2), np.zeros(2), np.zeros(2)
    for place in range(-2, len(members)):
        node = members[place] if place >= 0 else i if place == -2 else j
        side = sides[node] % 2
        sizes[side] += 1
        volumes[side] += propensities[node]
        for entry in range(offsets[node], offsets[node + 1]):
            ends[side] += sides[neighbours[entry]] == sides[node]
    first_rate = (ends[0] + 1) / (volumes[0] ** 2 + 1e-3)
    second_rate = (ends[1] + 1) / (volumes[1] ** 2 + 1e-3)
    log_first, log_second, log_chance = log(first_rate), log(second_rate), 0.0
    for node in members:
        theta, side = propensities[node], sides[node] % 2
        sizes[side] -= 1
        volumes[side] -= theta
        logit = log(sizes[1] / sizes[0]) + theta * (first_rate - between[0]) * volumes[0]
        logit -= theta * (second_rate - between[0]) * volumes[1]
        for entry in range(offsets[node], offsets[node + 1]):
            other = sides[neighbours[entry]] - 2 * move
            if other == 0:
                logit -= log_first - between[1 + kinds[entry]]
            elif other == 1:
                logit += log_second - between[1 + kinds[entry]]
        against = exp(-min(max(logit, -30.0), 30.0))
        side = int(labels[node] == held if held >= 0 else rng.random() * (1 + against) < 1)
        log_chance -= log1p(against if side else 1 / against)
        sides[node] = 2 * move + side
        sizes[side] += 1
        volumes[side] += theta
    return log_chance
