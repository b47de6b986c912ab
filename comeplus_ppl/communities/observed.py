"""What known labels and node attributes add to the evidence of the edges."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array, vstack

from ..inference.anchoring import infer_anchored
from ..inference.data import Data, spans
from ..inference.driver import default_method
from ..inference.precision import in_float64
from ..inference.sweeps import statistics_of
from ..inference.updates import expected_log_joint, global_step, natural_parameters
from ..model.blocks import Observation
from ..model.cells import renumber
from ..model.conjugacy import is_conjugate
from ..model.gaussian import TiedGaussian
from ..model.model import Model
from ..model.observations import KnownLabels
from ..model.relevance import without_noise
from ..sparse_rows import row_argmax
from .gaussians import padded

BEST_FEW = 32
"""Attributes speak for at most this many communities a node."""

MOST_EXAMPLES = 2048
CHUNK = 2048
DRAWS = 20


@in_float64
def attribute_support(model: Any, memberships: csr_array, seed: int) -> csr_array | None:
    """Give the log likelihood ratios of the nodes' attributes, for each community.

    What is typical of a community is learned from ``memberships``, which come from the edges alone.
    Learning it from its own effect would let an attribute that says nothing divide the graph.
    """
    blocks = [block for block in model.observations if not isinstance(block, KnownLabels)]
    if not blocks:
        return None
    labels, count = row_argmax(memberships), memberships.shape[1]
    blocks = [block.replace(values=without_noise(block, labels)) for block in blocks]
    exact = all(is_conjugate(Model(components=block)) for block in blocks)
    found = _expected(blocks, memberships) if exact else _drawn(blocks, memberships, seed)
    ratios = []
    for logs in found:
        if not np.isfinite(logs).all():
            raise ValueError(
                f"{' or '.join(block.name for block in blocks)} has a value that its block does "
                "not allow; correct it, or make the whole row NaN"
            )
        floors = np.sort(logs, axis=1)[:, max(count - BEST_FEW - 1, 0), None]
        ratios.append(csr_array(np.maximum(logs - floors, 0), dtype=np.float32))
    return vstack(ratios, format="csr")


def _expected(blocks: list[Observation], memberships: csr_array) -> Iterator[np.ndarray]:
    """Chunks of E log p(attributes | community), after the exact updates."""
    mixture = Model(components=blocks[0], observations=tuple(blocks[1:]))
    data, count = Data(tuple(block.values for block in blocks)), memberships.shape[1]
    q, _ = global_step(mixture, statistics_of(mixture, data, memberships, padded(count)))
    evaluate = partial(jax.jit(expected_log_joint), mixture)
    parameters = 0.0, *natural_parameters(mixture, q, data.dtype)[1:]
    for rows, length in spans(len(data), CHUNK):
        yield np.asarray(evaluate(parameters, data.take(rows, CHUNK)))[:length, :count]


def _drawn(blocks: list[Observation], memberships: csr_array, seed: int) -> Iterator[np.ndarray]:
    """The same over SVI's draws, in a mixture whose vectors are all alike and so say nothing."""
    from ..inference.draws import log_joints

    blank = np.zeros((memberships.shape[0], 1))
    model = Model(components=TiedGaussian(), observations=tuple(blocks)).scaled_to(blank)
    found, components = infer_anchored(
        blank, memberships, default_method(model), model, seed, False
    )
    logs = partial(log_joints, found.target, found.some_draws(DRAWS))
    for with_them, without in zip(logs(found.data), logs(Data((blank,))), strict=True):
        yield (with_them - without).mean(0)[:, components]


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
