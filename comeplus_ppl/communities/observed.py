"""What known labels and node attributes add to the evidence of the edges."""

from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array, vstack

from ..graphs.attributes import Attributes, read_attributes
from ..graphs.labels import Labels, read_labels
from ..graphs.scores import renumber
from ..inference.data import Data, spans
from ..inference.sweeps import log_likelihoods, statistics_of
from ..inference.updates import global_step
from ..mixture.blocks import Observation
from ..mixture.conjugacy import is_conjugate
from ..mixture.model import Model
from ..mixture.observations import KnownLabels
from ..mixture.observations import attributes as attribute_blocks
from ..mixture.relevance import without_noise
from ..sparse_rows import row_argmax
from .gaussians import padded, restricted

BEST_FEW = 32
"""Attributes speak for at most this many communities a node."""

MOST_EXAMPLES = 2048
CHUNK = 2048


def with_node_data(model: Any, nodes: Sequence[Hashable], labels: Any, attributes: Any) -> Any:
    """Add blocks for known labels and attributes, given as for their readers or already read."""
    blocks: list[Observation] = []
    if labels is not None:
        codes = (labels if isinstance(labels, Labels) else read_labels(labels, nodes)).codes
        blocks.append(KnownLabels(np.where(codes < 0, np.nan, codes)))
    if attributes is not None:
        is_read = isinstance(attributes, Attributes)
        table = attributes if is_read else read_attributes(attributes, nodes)
        names = np.where(table.categorical < 0, "", table.categorical.astype(str))
        blocks.extend(attribute_blocks(dict(enumerate([*table.continuous.T, *names.T]))))
    if blocks and not isinstance(model, Model):
        raise ValueError("labels and attributes need a cp.Model, not a plain NumPyro function")
    return model.replace(observations=(*model.observations, *blocks)) if blocks else model


def encoded(model: Any, n_nodes: int) -> Any:
    """The model with its observations as numbers, checked to have a row for each node."""
    if isinstance(model, Model):
        blocks = tuple(block.scaled_to(block.values) for block in model.observations)
        model = model.replace(observations=blocks)
        model.rows(np.empty(n_nodes))
    return model


def attribute_support(model: Any, nodes: np.ndarray, memberships: csr_array) -> csr_array | None:
    """Give the log likelihood ratios of these nodes' attributes, for each community.

    What is typical of a community is learned from ``memberships``, which come from the edges alone.
    Learning it from its own effect would let an attribute that says nothing divide the graph.
    """
    blocks = [
        block
        for block in getattr(restricted(model, nodes), "observations", ())
        if is_conjugate(Model(components=block)) and not isinstance(block, KnownLabels)
    ]
    if not blocks:
        return None
    mixture = Model(components=blocks[0], observations=tuple(blocks[1:]))
    labels, count = row_argmax(memberships), memberships.shape[1]
    data = Data(tuple(without_noise(block, labels) for block in blocks))
    q, _ = global_step(mixture, statistics_of(mixture, data, memberships, padded(count)))
    ratios = []
    for rows, length in spans(len(data), CHUNK):
        each = log_likelihoods(mixture, q, data.take(rows, CHUNK))
        logs = np.sum(jax.device_get(each), axis=0)[:length, :count]
        floors = np.sort(logs, axis=1)[:, max(count - BEST_FEW - 1, 0), None]
        ratios.append(csr_array(np.maximum(logs - floors, 0), dtype=np.float32))
    return vstack(ratios, format="csr")


def seeded(points: np.ndarray, labels: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Share the communities that hold a known label among those labels; keep the others.

    The sharing is kernel ridge regression of the known labels on the nodes' directions.
    """
    given = np.flatnonzero(known >= 0)
    codes = renumber(known[given])
    picked = slice(None, None, 1 + len(given) // MOST_EXAMPLES)
    examples, targets = points[given[picked]], np.eye(codes.max() + 1)[codes[picked]]

    def kernel(others: np.ndarray) -> np.ndarray:
        return np.exp(2 * (others @ examples.T - 1))

    shares = targets.mean(axis=0)
    weights = np.linalg.solve(kernel(examples) + 2 * np.eye(len(examples)), targets - shares)
    scores = (kernel(points[rows]) @ weights + shares for rows, _ in spans(len(points), CHUNK))
    guesses = np.concatenate([score.argmax(axis=1) for score in scores])
    guesses[given] = codes
    return renumber(np.where(np.isin(labels, labels[given]), guesses, len(shares) + labels))
