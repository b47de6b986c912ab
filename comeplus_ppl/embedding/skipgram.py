"""O1 and O2 as matrix products.

Both objectives sum −log σ(u·v) over nearby pairs of a walk and −log σ(−u·v) over pairs with a
noise node. In O2, u is an embedding φ and v a context vector φ'. In O1 both are embeddings and the
window is one step, so that the pairs are edges, drawn in proportion to their weights.

Each walk is scored against itself and against negatives that all its nodes share. The scores of
a walk are then one matrix product, and so is each gradient.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .placement import exchanged

ADAGRAD_RATE = 0.1


class Table(NamedTuple):
    """The trained state.

    Attributes:
        vectors: (2 nodes, dimensions) the embeddings φ, then the context vectors φ'.
        history: (2 nodes,) each row's accumulated mean squared gradient.
    """

    vectors: jax.Array
    history: jax.Array


def pair_weights(length: int, window: int, negatives: float, shared: int) -> np.ndarray:
    """Give the weight of each pair in the loss, as (length, length + shared).

    Word2vec draws a window from 1 to ``window`` at each position; the first ``length`` columns
    hold the probability that it reaches a pair. The other columns spread ``negatives`` noise
    nodes for each such pair evenly over the ``shared`` ones.
    """
    gaps = np.abs(np.arange(length)[:, None] - np.arange(length))
    near = np.where(gaps > 0, np.maximum(window + 1 - gaps, 0) / window, 0)
    noise = np.repeat(near.sum(axis=1, keepdims=True) * negatives / shared, shared, axis=1)
    return np.hstack([near, noise], dtype=np.float32)


def gradients(
    sources: jax.Array, targets: jax.Array, weights: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Differentiate the loss of a batch of walks in its sources and its targets.

    Args:
        sources: (walks, length, dimensions) the vector u of each node on each walk.
        targets: (walks, length + shared, dimensions) their vectors v, then the negatives'.
        weights: From ``pair_weights``.
    """
    length, n_targets = weights.shape
    on_walk = np.arange(n_targets) < length
    scores = jnp.einsum("wsd,wtd->wst", sources, targets)
    errors = weights * (0.5 + 0.5 * jnp.tanh(0.5 * scores) - on_walk)  # σ(score) − label
    return jnp.einsum("wst,wtd->wsd", errors, targets), jnp.einsum("wst,wsd->wtd", errors, sources)


@partial(jax.jit, donate_argnames="table")
def descend(
    table: Table,
    walks: jax.Array,
    negatives: jax.Array,
    decay: jax.Array,
    weights: jax.Array,
    target_offset: int,
    step_size: float,
) -> Table:
    """Take one gradient step for each batch of walks.

    A row's step is the smaller of ``step_size`` and Adagrad's, which keeps a hub stable however
    often it occurs in a batch.

    Args:
        table: The state, which is overwritten.
        walks: (batches, walks, length) nodes.
        negatives: (batches, walks, shared) noise nodes.
        decay: (batches,) a factor on each batch's step.
        weights: From ``pair_weights``.
        target_offset: The row of the first target vector: 0 for O1, the number of nodes for O2.
        step_size: The largest step.
    """

    def step(table: Table, batch: tuple[jax.Array, ...]) -> tuple[Table, None]:
        sources, noise, factor = batch
        targets = jnp.concatenate([sources, noise], axis=1) + target_offset
        vectors, history = table
        slopes = gradients(vectors[sources], vectors[targets], weights)
        for rows, slope in exchanged(list(zip((sources, targets), slopes, strict=True))):
            history = history.at[rows].add(jnp.mean(slope**2, axis=-1))
            size = jnp.minimum(step_size, ADAGRAD_RATE * jax.lax.rsqrt(history[rows]))
            vectors = vectors.at[rows].add(-factor * size[..., None] * slope)
        return Table(vectors, history), None

    return jax.lax.scan(step, table, (walks, negatives, decay))[0]
