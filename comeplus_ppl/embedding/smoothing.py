"""From trained vectors to the finished embedding and its principal axes."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from ..threads import in_threads

LENGTH = 5.0
"""The length of a smoothed embedding: about that of DeepWalk's, which classifiers are used to."""

BLOCK = 4096
"""Rows that one thread averages at a time."""


def random_walk_matrix(adjacency: csr_array) -> csr_array:
    """The probability of each step of a walk. An isolated node's row is zero."""
    degrees = adjacency.sum(axis=1)
    return (diags_array(1 / np.where(degrees > 0, degrees, 1)) @ adjacency).astype(np.float32)


def smooth(adjacency: csr_array, vectors: np.ndarray, steps: int) -> np.ndarray:
    """Average ``vectors`` over lazy random walks, centre them, and give them one length.

    Averaging removes the noise that few walks leave. It shrinks every vector towards the mean
    weighted by degree, so only the direction from that mean is kept. ``vectors`` is overwritten.
    """
    if steps == 0:
        return vectors
    degrees = adjacency.sum(axis=1)
    vectors -= (degrees / degrees.sum()).astype(np.float32) @ vectors
    vectors[degrees == 0] = 0
    lazy = (random_walk_matrix(adjacency) + eye_array(len(vectors), dtype=np.float32)) * 0.5
    blocks = {start: lazy[start : start + BLOCK] for start in range(0, len(vectors), BLOCK)}
    averaged = np.empty_like(vectors)

    def average(start: int) -> None:
        averaged[start : start + BLOCK] = blocks[start] @ vectors

    for _ in range(steps):
        in_threads(average, list(blocks))
        vectors, averaged = averaged, vectors
    return rescale(vectors, LENGTH)


def rescale(vectors: np.ndarray, length: float | np.ndarray) -> np.ndarray:
    """Give every non-zero row the stated length, in place."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors *= (length / np.where(lengths > 0, lengths, 1))[:, None]
    return vectors


def principal_axes(vectors: np.ndarray, count: int) -> np.ndarray:
    """The (dimensions, count) orthonormal directions of greatest variance, the greatest first."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    covariance = vectors.T @ vectors / len(vectors) - np.outer(mean, mean)
    return np.linalg.eigh(covariance)[1][:, ::-1][:, :count].astype(np.float32)
