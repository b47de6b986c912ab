"""Generated graphs whose communities have structure of their own inside, as real ones do.

Each function takes a random generator, draws its own sizes, and returns (adjacency, labels).
"""

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

Labelled = tuple[sparse.csr_array, np.ndarray]


def _undirected(ends: np.ndarray, n_nodes: int) -> sparse.csr_array:
    ends = ends[ends[:, 0] != ends[:, 1]].astype(np.int32)
    half = sparse.csr_array((np.ones(len(ends)), ends.T), (n_nodes, n_nodes))
    return (half + half.T).sign()


def _labels(rng: np.random.Generator, n_nodes: int, count: int) -> np.ndarray:
    return np.sort(rng.choice(count, n_nodes, p=rng.dirichlet(np.full(count, 4.0))))


def social(rng: np.random.Generator) -> Labelled:
    """Dense, with uneven degrees. People befriend those of their group, and those nearby."""
    n_nodes, degree = int(rng.integers(300, 1500)), rng.uniform(15, 50)
    labels = _labels(rng, n_nodes, int(rng.integers(3, 16)))
    places, sociability = rng.normal(size=(n_nodes, 3)), rng.lognormal(0, 0.6, n_nodes)
    nearness = np.exp(-rng.uniform(0.3, 1.2) * np.linalg.norm(places[:, None] - places, axis=2))
    rates = np.where(labels[:, None] == labels, rng.uniform(1.5, 4) * (labels.max() + 1), 1.0)
    rates *= nearness * np.outer(sociability, sociability)
    linked = rng.poisson(np.triu(rates, 1) * degree * n_nodes / rates.sum())
    return _undirected(np.argwhere(linked), n_nodes), labels


def citations(rng: np.random.Generator) -> Labelled:
    """Sparse, with topics in fields. A paper cites one other, and copies from around that one."""
    n_nodes, count = int(rng.integers(2000, 6000)), int(np.exp(rng.uniform(1.2, 3.8)))
    labels, fields = rng.permutation(_labels(rng, n_nodes, count)), np.arange(count) // 5
    strays, neighbours, ends = rng.uniform(0.1, 0.25), [[] for _ in labels], []
    for paper in range(1, n_nodes):
        earlier, topic, cited = labels[:paper], labels[paper], []
        for _ in range(1 + rng.poisson(2)):
            pools = earlier == topic, fields[earlier] == fields[topic], earlier >= 0
            pool = pools[rng.choice(3, p=[1 - strays, strays / 2, strays / 2])]
            around = (
                [n for n in neighbours[cited[0]] if pool[n]] if cited and rng.random() < 0.6 else []
            )
            cited.append(rng.choice(around or np.flatnonzero(pool if pool.any() else pools[2])))
        for other in cited:
            neighbours[other].append(paper)
            neighbours[paper].append(other)
            ends.append((paper, other))
    return _undirected(np.array(ends), n_nodes), labels


def hierarchy(rng: np.random.Generator) -> Labelled:
    """Groups of groups. The labels are the level whose boundaries cut the rate of edges most."""
    count, parts, size = (int(rng.integers(*bounds)) for bounds in ((3, 8), (2, 6), (25, 60)))
    fine = np.arange(count * parts * size) // size
    coarse, falls = fine // parts, rng.permutation([rng.uniform(2, 4), rng.uniform(12, 30)])
    levels = [fine[:, None] == fine, coarse[:, None] == coarse]
    rates = np.select(levels, [1, 1 / falls[0]], 1 / falls.prod()) * rng.uniform(8, 16) / size
    linked = np.triu(rng.random(rates.shape) < rates, 1)
    return _undirected(np.argwhere(linked), len(fine)), fine if falls[0] > falls[1] else coarse


def neighbours(rng: np.random.Generator) -> Labelled:
    """The nearest-neighbour graph of Gaussian clusters, some of which touch."""
    count, dimensions = int(rng.integers(2, 11)), int(rng.integers(3, 20))
    labels = _labels(rng, int(rng.integers(100, 300)) * count, count)
    centres = rng.normal(size=(count, dimensions)) * rng.uniform(5, 9) / dimensions**0.5
    points = centres[labels] + rng.normal(size=(len(labels), dimensions))
    chosen = kneighbors_graph(points, int(rng.integers(8, 20)))
    return _undirected(np.column_stack(chosen.nonzero()), len(labels)), labels


FAMILIES = [social, citations, hierarchy, neighbours]
