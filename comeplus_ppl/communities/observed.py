"""What known labels and node attributes add to the evidence of the edges."""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array, vstack

from ..embedding.smoothing import random_walk_matrix
from ..graphs.attributes import read_attributes
from ..graphs.labels import read_labels
from ..graphs.scores import renumber
from ..inference.data import Data, spans
from ..inference.precision import in_float64
from ..inference.start import known_labels
from ..inference.sweeps import log_likelihoods, statistics_of
from ..inference.updates import global_step
from ..mixture.blocks import Observation
from ..mixture.model import Model
from ..mixture.observations import KnownLabels
from ..mixture.observations import attributes as attribute_blocks
from .gaussians import padded, restricted
from .search import Support

BEST_FEW = 32
"""Attributes speak for at most this many communities a node."""

CHUNK = 2048


def with_node_data(model: Any, nodes: Sequence[Hashable], labels: Any, attributes: Any) -> Any:
    """Add blocks for known labels and attributes, and check that all blocks cover the nodes."""
    blocks: list[Observation] = []
    if labels is not None:
        codes = read_labels(labels, nodes).codes
        blocks.append(KnownLabels(np.where(codes < 0, np.nan, codes)))
    if attributes is not None:
        table = read_attributes(attributes, nodes)
        names = np.where(table.categorical < 0, None, table.categorical.astype(str))  # type: ignore[call-overload]
        blocks.extend(attribute_blocks(dict(enumerate([*table.continuous.T, *names.T]))))
    if not isinstance(model, Model):
        if blocks:
            raise ValueError("labels and attributes need a cp.Model, not a plain NumPyro function")
        return model
    scaled = tuple(block.scaled_to(block.values) for block in (*model.observations, *blocks))
    model = model.replace(observations=scaled)
    model.rows(np.empty(len(nodes)))
    return model


def known_codes(model: Any, n_nodes: int) -> np.ndarray:
    """Each node's known label as a number, or −1."""
    block = known_labels(model)
    if block is None:
        return np.full(n_nodes, -1)
    return np.nan_to_num(block.values[:, 0], nan=-1).astype(int)


def attribute_support(model: Any, nodes: np.ndarray) -> Support:
    """Give the `Support` of these nodes' attributes, by the exact updates of the model's blocks."""
    blocks = [
        block
        for block in getattr(restricted(model, nodes), "observations", ())
        if block.factors(1) and not isinstance(block, KnownLabels)
    ]
    if not blocks:
        return lambda memberships: (None, 0.0)
    mixture = Model(components=blocks[0], observations=tuple(blocks[1:]))
    data = Data(tuple(np.asarray(block.values, float) for block in blocks))

    def support(memberships: csr_array) -> tuple[csr_array, float]:
        count = memberships.shape[1]
        q, _ = global_step(mixture, statistics_of(mixture, data, memberships, padded(count)))
        ratios, offset = [], -float(_divergence(mixture, q))
        for rows, length in spans(len(data), CHUNK):
            each = log_likelihoods(mixture, q, data.take(rows, CHUNK))
            logs = np.sum(jax.device_get(each), axis=0)[:length, :count]
            floors = np.sort(logs, axis=1)[:, max(count - BEST_FEW - 1, 0), None]
            ratios.append(csr_array(np.maximum(logs - floors, 0), dtype=np.float32))
            offset += floors.sum(dtype=float)
        return vstack(ratios, format="csr"), offset

    return support


@in_float64
@jax.jit
def _divergence(model: Model, q: dict) -> jax.Array:
    """KL(q ‖ prior) over the sites of the likelihoods."""
    count = len(model.weights.expected_log_weights(q))
    return sum(kl.sum() for block in model.likelihoods for kl in block.kl(q, count).values())


def seeded(adjacency: csr_array, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Share the communities that hold a known label among those labels; keep the others.

    A node goes to the label whose known nodes a restarting random walk most often finds from it.
    """
    given = np.flatnonzero(known >= 0)
    seeds = np.zeros((len(known), len(np.unique(known[given]))), np.float32)
    seeds[given, renumber(known[given])] = 1
    walk, reach = random_walk_matrix(adjacency), seeds
    for _ in range(40):
        reach = seeds + 0.9 * (walk @ reach)
    reach[given] = seeds[given]
    claimed = np.isin(labels, labels[given]) & reach.any(axis=1)
    return renumber(np.where(claimed, reach.argmax(axis=1), seeds.shape[1] + labels))
