"""The closed loop of embedding and community detection."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from tqdm import tqdm

from ..embedding.pull import community_pull
from ..embedding.smoothing import smooth
from ..embedding.training import Trainer
from ..graphs.graph import Graph
from ..graphs.walks import capacity
from ..inference.driver import default_method, require_suitable
from ..inference.method import Method
from ..memory import memory_limit
from ..threads import one_blas_thread
from .checkpoint import Checkpoint
from .components import Components
from .detection import detect, n_axes, requested_count
from .gaussians import infer_gaussians
from .result import FittedGraph
from .settings import Settings


@one_blas_thread()
def fit_graph(
    graph: Graph,
    model: Any,
    method: Method | None,
    n_communities: int | None,
    settings: Settings,
    seed: int,
    checkpoint: str | os.PathLike | None,
    progress: bool,
) -> FittedGraph:
    """Train, detect and pull, round by round. The model's observations follow ``graph.nodes``."""
    _check_memory(graph.adjacency, settings)
    components = Components.of(graph.adjacency)
    n_communities = requested_count(n_communities, model, components)
    loop_method = default_method(model)
    if method is not None:  # refuse before training what would be refused even at K = 2
        shape = int(components.divided.sum()), n_axes(settings)
        require_suitable(method, model, np.random.default_rng(0).random((100, shape[1])), shape, 2)

    trainer = Trainer(graph.adjacency, settings, seed)
    saving = None
    if checkpoint is not None:
        identity = [graph.adjacency.indptr, graph.adjacency.indices, graph.adjacency.data]
        if settings.rounds > 1:  # only then do the communities shape the training
            values = (block.values for block in model.observations)
            identity += [n_communities, model, *values]
        saving = Checkpoint(checkpoint, *identity, settings, seed)
        saving.restore(trainer)

    for last in _train(trainer, saving, progress):
        embeddings = smooth(graph.adjacency, trainer.embeddings, settings.smoothing)
        if last:
            trainer.release()
        axes, ladder, memberships = detect(
            graph.adjacency, components, embeddings, model, n_communities, settings, seed, progress
        )
        given = graph, components, memberships, model
        if settings.beta:
            rows, posterior = infer_gaussians(
                embeddings @ axes, *given, loop_method, seed, progress
            )
            shift = np.zeros((graph.n_nodes, axes.shape[1]), np.float32)
            largest_step = settings.largest_step / posterior.n_communities
            shift[rows] = community_pull(posterior, settings.beta, largest_step)
            if last:
                embeddings += shift @ axes.T
            else:
                trainer.shift(shift @ axes.T)

    _, posterior = infer_gaussians(embeddings @ axes, *given, method or loop_method, seed, progress)
    return FittedGraph(graph, settings, seed, embeddings, axes, memberships, ladder, posterior)


def _train(trainer: Trainer, saving: Checkpoint | None, progress: bool) -> Iterator[bool]:
    """Train O1 and O2, pausing after each round to say whether it was the last."""
    total = trainer.rounds[-1][-1].segments.stop
    for passes in trainer.rounds:
        end = passes[-1].segments.stop
        if trainer.done > end:
            continue
        quiet = None if progress else True
        with tqdm(
            None, "Embedding", total, leave=False, initial=trainer.done, disable=quiet
        ) as bar:
            for _ in trainer.train(passes):
                bar.update()
                if saving:
                    saving.write_if_due(trainer)
        if saving:
            saving.write(trainer)
        yield end == total


def _check_memory(adjacency: csr_array, settings: Settings) -> None:
    """Refuse a fit whose vectors and messages could not fit in this machine's memory."""
    n_nodes = adjacency.shape[0]
    needed = 8 * settings.dimensions * (capacity(n_nodes) + n_nodes) + 100 * adjacency.nnz
    available = memory_limit()
    if needed > available:
        raise ValueError(
            f"this fit needs about {needed / 2**30:,.0f} GiB and the machine has "
            f"{available / 2**30:,.0f}; use fewer dimensions or a larger machine"
        )
