"""What an inference method is given and returns, and the loop that iterative methods share."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse

from ..model.factors import Factors
from .data import Data

State = TypeVar("State")

Draws = dict[str, np.ndarray]
"""A (chain, draw, ...) array for each site or summary."""


@dataclass(frozen=True)
class Problem:
    """A model scaled to its data, and where to start."""

    model: Any
    """A `Model`, or the `Program` of a plain NumPyro function."""
    data: Data
    start: sparse.csr_array
    """Responsibilities, of shape (N, K)."""
    seed: int
    progress: bool
    warm: bool = False
    """Whether the user chose the start, so that a method must not look for a better one."""

    @property
    def truncation(self) -> int:
        return self.start.shape[1]


@dataclass(frozen=True)
class Inference:
    """What a method found, with components in the model's order."""

    responsibilities: sparse.csr_array
    """p(z_i = k | data), of shape (N, K)."""
    converged: bool
    q: Factors = field(default_factory=dict)
    """The variational factors, where the answer is one."""
    samples: dict[str, np.ndarray] = field(default_factory=dict)
    """Or label-aligned (chain, draw, ...) arrays: the sites, weights, means and covariances."""
    sample_stats: dict[str, np.ndarray] = field(default_factory=dict)
    """Statistics of each draw, as (chain, draw, ...) arrays."""
    elbo: np.ndarray = field(default_factory=lambda: np.zeros(0))
    times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Seconds from the start to each entry of ``elbo``."""
    edge_factors: Factors = field(default_factory=dict)
    """On a graph, the factors of the edge blocks."""
    log_evidence: float = np.nan
    """On a graph, a variational method's estimate for the partition, by which it chose K."""
    partitions: np.ndarray | None = None
    """On a graph, a sampler's aligned (chain, draw, N) labels."""
    modes: np.ndarray | None = None
    """Or (modes, N) partitions, around which the posterior lies in equal shares."""


class Method(Protocol):
    """Frozen settings that can solve a `Problem`. ``run`` is called with float64 enabled."""

    def run(self, problem: Problem) -> Inference: ...


def flatten(draws: Draws, most: int | None = None) -> Draws:
    """One axis of draws in place of (chain, draw), evenly thinned to ``most``."""
    chains, length = next(iter(draws.values())).shape[:2]
    stride = -(-chains * length // most) if most else 1
    return {name: array.reshape(-1, *array.shape[2:])[::stride] for name, array in draws.items()}


def follow(
    steps: Iterator[tuple[State, Any]], limit: int, name: str, progress: bool
) -> tuple[State, dict[str, Any]]:
    """Take up to ``limit`` (state, ELBO) steps. A method signals convergence by ending them.

    Returns the last state, and ``elbo``, ``times`` and ``converged`` for an `Inference`.
    """
    from tqdm import tqdm

    bounds, times, began, converged = [], [], time.perf_counter(), True
    with tqdm(desc=name, unit=" steps", leave=False, disable=None if progress else True) as bar:
        for state, bound in steps:  # noqa: B007
            bounds.append(float(bound))
            times.append(time.perf_counter() - began)
            if not np.isfinite(bounds[-1]):
                raise FloatingPointError(
                    f"{name}'s ELBO is {bounds[-1]} at step {len(bounds)}; check the model's "
                    "priors, that it allows the data's values, and run cp.check on any "
                    "block of your own"
                )
            bar.update()
            if len(bounds) >= limit:
                converged = False
                break
    return state, {"elbo": np.array(bounds), "times": np.array(times), "converged": converged}
