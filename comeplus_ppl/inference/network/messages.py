"""Belief propagation (Decelle, Krzakala, Moore and Zdeborová, Phys. Rev. E 84, 066106, 2011).

A message is a node's belief without the edge along which it is sent. It names a few communities,
and spreads the rest of its probability over the others in proportion to their weights. The cost
therefore follows the edges and the doubt, and not K. Absent edges act through a mean field.
"""

from collections.abc import Iterator
from functools import partial
from math import exp, expm1, log
from typing import NamedTuple

import numpy as np

from .beliefs import Beliefs, name
from .evidence import Evidence, State
from .links import KINDS, SIZE, SQUARES, VOLUME, Links, Terms, kernel, own_terms

NEGLIGIBLE = 3e-3
"""A belief below this, and below the community's weight, is not named."""

STORED = 2**25
"""The numbers that all messages may hold, which sets how many communities each names."""

START = 0.9
"""A node's first belief in its starting label."""


class Messages(NamedTuple):
    """The state of belief propagation.

    Attributes:
        beliefs: Of each node.
        unnamed: (nodes,) its belief in any other community, over that community's weight.
        sent: (entries, 1 + most) the same for each message, and then its named probabilities.
    """

    beliefs: Beliefs
    unnamed: np.ndarray
    sent: np.ndarray

    @classmethod
    def of(cls, links: Links, labels: np.ndarray) -> "Messages":
        entries = len(links.neighbours)
        most = int(min(np.clip(STORED // entries, 4, 32), labels.max() + 1))
        sent = np.empty((entries, most + 1), np.float32)
        sent[:, :2] = 1 - START, START
        return cls(Beliefs.of(labels, most, START), np.full(len(labels), 1 - START), sent)


def propagate(evidence: Evidence, labels: np.ndarray) -> Iterator[State]:
    """Endless sweeps from hard labels, each followed by the exact update of the factors."""
    table, messages = evidence.table(labels), Messages.of(evidence.links, labels)
    update, memberships = evidence.update(table), partial(messages.beliefs.matrix, len(table))
    while True:
        table = np.zeros_like(table)
        entropy = sweep(evidence.links, evidence.terms(update), messages, table)
        update = evidence.update(table, update.q)
        yield State(update, update.bound + entropy + evidence.constant, memberships)


@kernel
def sweep(links: Links, terms: Terms, messages: Messages, table: np.ndarray) -> float:
    """Update each node's belief and messages in turn, and add the expected sums to the table.

    Returns:
        Bethe's entropy, with what the hints gain.
    """
    (lengths, names, shares), unnamed, sent = messages
    offsets, neighbours, kinds, reverse, propensities = links[:5]
    n_nodes, (classes, count) = len(lengths), terms.couplings.shape
    weights, gains = np.empty(count), np.empty((classes, count))
    diffuse = np.zeros(classes)  # an edge's mean gain from a message that names nothing
    mass = 0.0
    for k in range(count):
        mass += exp(terms.log_weights[k])
    for k in range(count):
        weights[k] = exp(terms.log_weights[k]) / mass
        for kind in range(classes):
            gains[kind, k] = expm1(min(max(terms.couplings[kind, k], -15.0), 30.0))
            diffuse[kind] += weights[k] ** 2 * gains[kind, k]

    # A community's volume is volumes[k] + spread * weights[k].
    volumes, spread = np.zeros(count), 0.0
    for i in range(n_nodes):
        spread += propensities[i] * unnamed[i]
        for t in range(lengths[i]):
            k = names[i, t]
            volumes[k] += propensities[i] * (shares[i, t] - unnamed[i] * weights[k])
    costs, all_costs = np.empty(count), 0.0
    for k in range(count):
        costs[k] = weights[k] * terms.fields[k] * (volumes[k] + spread * weights[k])
        all_costs += costs[k]

    candidates, seen = np.empty(count, np.int32), np.zeros(count, np.int32)
    odds, logs, own = np.empty(count), np.empty(count), np.empty(count)
    belief, heard = np.empty(count), np.zeros(count)
    both_unnamed, spread_nodes, entropy = np.zeros(classes), 0.0, 0.0
    for i in range(n_nodes):
        theta, first, last = propensities[i], offsets[i], offsets[i + 1]
        spread -= theta * unnamed[i]
        for t in range(lengths[i]):
            k = names[i, t]
            volumes[k] -= theta * (shares[i, t] - unnamed[i] * weights[k])

        # The candidates: those that the neighbours name, or all if the node has data of its own.
        has_data = links.feature_offsets[i + 1] > links.feature_offsets[i] or links.hints[i] >= 0
        n = count if has_data or first == last else 0
        if n:
            own_terms(links, terms, i, own)
        for k in range(n):
            candidates[k], seen[k], odds[k], logs[k] = k, i + 1, 1.0, 0.0
        for entry in range(first, last):
            j, kind, back = neighbours[entry], kinds[entry], reverse[entry]
            scale = 1 / max(1 + sent[back, 0] * diffuse[kind], 1e-3)
            for t in range(lengths[j]):
                k = names[j, t]
                if seen[k] != i + 1:
                    candidates[n], seen[k], odds[k], logs[k] = k, i + 1, 1.0, 0.0
                    own[k] = terms.log_weights[k]
                    n += 1
                odds[k] *= (1 + gains[kind, k] * sent[back, t + 1]) * scale
                if not 1e-200 < odds[k] < 1e200:
                    odds[k], logs[k] = 1.0, logs[k] + log(odds[k])

        # The belief. The other communities count as one, with their mean field.
        others, other_costs, peak = 1.0, all_costs, -np.inf
        for t in range(n):
            k = candidates[t]
            others, other_costs = others - weights[k], other_costs - costs[k]
            own[k] -= theta * terms.fields[k] * (volumes[k] + spread * weights[k])
            logs[k] += log(odds[k])
            peak = max(peak, own[k] + logs[k])
        other_logit = -np.inf
        if n < count and others > 1e-9:
            other_logit = log(mass * others) - theta * other_costs / others
        peak = max(peak, other_logit)
        total = exp(other_logit - peak)
        for t in range(n):
            k = candidates[t]
            belief[k] = exp(own[k] + logs[k] - peak)
            total += belief[k]
        lengths[i], rest = 0, exp(other_logit - peak) / total
        entropy += peak + log(total)
        if rest > 0:
            entropy += rest * theta * other_costs / others
        for t in range(n):
            k = candidates[t]
            belief[k] /= total
            entropy -= belief[k] * (own[k] - terms.log_weights[k])
            if belief[k] > min(NEGLIGIBLE, weights[k]) or lengths[i] == 0:
                name(lengths, names, shares, i, k, belief[k])
        if links.hints[i] >= 0:
            entropy += belief[links.hints[i]] * links.hint_strengths[i]
        for entry in range(links.feature_offsets[i], links.feature_offsets[i + 1]):
            column = KINDS + classes + links.feature_columns[entry]
            for k in range(count):
                table[k, column] += belief[k] * links.feature_values[entry]

        rest, others = 1.0, 1.0
        for t in range(lengths[i]):
            rest, others = rest - shares[i, t], others - weights[names[i, t]]
        rest = max(rest, 0.0)
        unnamed[i] = rest / max(others, rest, 1e-9)
        spread, spread_nodes = spread + theta * unnamed[i], spread_nodes + unnamed[i]
        for t in range(lengths[i]):
            k = names[i, t]
            volumes[k] += theta * (shares[i, t] - unnamed[i] * weights[k])
            table[k, SIZE] += shares[i, t] - unnamed[i] * weights[k]
            table[k, SQUARES] += (theta * shares[i, t]) ** 2

        # Each message is the belief over that edge's factor. Its normaliser is the edge's, Z_ij.
        product = 1.0
        for entry in range(first, last):
            j, kind, back = neighbours[entry], kinds[entry], reverse[entry]
            faint = sent[back, 0]
            scale = 1 / max(1 + faint * diffuse[kind], 1e-3)
            for t in range(lengths[j]):
                heard[names[j, t]] = sent[back, t + 1] + 1e-30
            total = rest * scale
            for t in range(lengths[i]):
                k = names[i, t]
                cavity = shares[i, t] * scale
                if heard[k] > 0:
                    cavity = shares[i, t] / (1 + gains[kind, k] * heard[k])
                message = heard[k] if heard[k] > 0 else faint * weights[k]
                table[k, KINDS + kind] += cavity * message * (1 + gains[kind, k]) / 2
                odds[t], heard[k] = cavity, 0.0
                total += cavity
            for t in range(lengths[j]):  # those that only the neighbour names
                k = names[j, t]
                if heard[k] > 0:
                    stays = heard[k] * (1 + gains[kind, k]) / (1 + gains[kind, k] * heard[k])
                    table[k, KINDS + kind] += belief[k] * stays / 2
                    total += belief[k] * (1 / (1 + gains[kind, k] * heard[k]) - scale)
                    heard[k] = 0.0
            both_unnamed[kind] += unnamed[i] * faint * scale * others / 2
            total = max(total, 1e-30)
            sent[entry, 0] = min(unnamed[i] * scale / total, 1.0)
            for t in range(lengths[i]):
                sent[entry, t + 1] = min(odds[t] / total, 1.0)
            product *= total / scale**2  # the node's normaliser left out 1 / scale
            if not 1e-200 < product < 1e200:
                product, entropy = 1.0, entropy + log(product) / 2
        entropy += log(product) / 2

    for k in range(count):
        table[k, SIZE] = max(table[k, SIZE] + spread_nodes * weights[k], 0.0)
        table[k, VOLUME] = max(volumes[k] + spread * weights[k], 0.0)
        entropy -= table[k, SIZE] * terms.log_weights[k]
        for kind in range(classes):
            table[k, KINDS + kind] += both_unnamed[kind] * weights[k] ** 2 * (1 + gains[kind, k])
            entropy -= table[k, KINDS + kind] * terms.couplings[kind, k]
    return entropy
