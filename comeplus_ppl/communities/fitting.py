"""`fit`: the closed loop of embedding and community detection."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import psutil
from scipy.sparse import csr_array
from tqdm import tqdm

from ..embedding.pull import community_pull
from ..embedding.smoothing import smooth
from ..embedding.training import Trainer
from ..graphs.reading import read_graph
from ..graphs.walks import capacity
from ..inference.driver import require_suitable
from ..inference.method import Method
from ..mixture.model import Model
from ..mixture.program import as_model
from ..mixture.weights import StickBreaking
from .checkpoint import Checkpoint
from .components import Components
from .detection import detect, n_axes, requested_count
from .gaussians import default_method, infer_gaussians
from .observed import encoded, with_node_data
from .result import Fit
from .settings import Settings


def fit(
    graph: Any,
    *,
    seed: int = 0,
    n_communities: int | None = None,
    method: Method | None = None,
    model: Any = None,
    labels: Any = None,
    attributes: Any = None,
    settings: Settings | None = None,
    checkpoint: str | os.PathLike | None = None,
    progress: bool = True,
) -> Fit:
    """Embed a graph's nodes and find its communities.

    Args:
        graph: Anything that `read_graph` takes: a path, networkx graph, matrix or edge table.
        seed: The same seed gives the same result.
        n_communities: Exactly this many. By default their number is inferred.
        method: How to infer the mixture over the embedding. By default ``CAVI()``, or ``SVI()``
            for a model without exact updates.
        model: A `Model`, or a NumPyro function ``(X, truncation)``.
        labels: The known communities of some nodes: a mapping, Series or ``node,label`` file.
        attributes: A DataFrame indexed by node, or a file with a column of nodes.
        settings: The training schedule, such as ``Settings(dimensions=64)``.
        checkpoint: A file to save the training in. The same call resumes from it.
        progress: Show a progress bar when attached to a terminal.
    """
    graph, settings = read_graph(graph), settings or Settings()
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise ValueError(f"seed is {seed!r}; give a whole number from 0 to 2**32 - 1")
    _check_memory(graph.adjacency, settings)
    model = Model(weights=StickBreaking(settings.rho * 1.0)) if model is None else as_model(model)
    model = encoded(with_node_data(model, graph.nodes, labels, attributes), graph.n_nodes)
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
            values = (block.values for block in getattr(model, "observations", ()))
            identity += [n_communities, model, *values]
        saving = Checkpoint(checkpoint, *identity, settings, int(seed))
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
            largest_step = settings.step_size / posterior.n_communities
            shift[rows] = community_pull(posterior, settings.beta, largest_step)
            if last:
                embeddings += shift @ axes.T
            else:
                trainer.shift(shift @ axes.T)

    _, posterior = infer_gaussians(embeddings @ axes, *given, method or loop_method, seed, progress)
    return Fit(graph, settings, int(seed), embeddings, axes, memberships, ladder, posterior)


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
    available = psutil.virtual_memory().total
    if needed > available:
        raise ValueError(
            f"this fit needs about {needed / 2**30:,.0f} GiB and the machine has "
            f"{available / 2**30:,.0f}; use fewer dimensions or a larger machine"
        )
