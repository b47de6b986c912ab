"""What the samplers share: settings, a limit on size, the loop over chains, and the result."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..threads import CORES
from .alignment import best_orders, relabel
from .data import Data
from .diagnostics import mixing
from .draws import affordable, from_draws, log_likelihoods
from .informed import informed
from .limits import Unsuitable, require_whole
from .method import Draws, Inference, Problem
from .precision import in_float64
from .target import Target, Values
from .updates import natural_parameters, prior

FEWEST = 100
"""The fewest draws in a chain by default."""

RETAINED = 500
"""The most draws that a chain stores by default; more are thinned."""

TAIL = 32
"""The fewest draws that are stored in all. Pareto smoothing cannot fit a tail to fewer than 25."""

ESTABLISHED = 0.95
"""A component that holds points in a smaller share of the draws is not a community."""

AIM = 30
"""Seconds that the default number of draws aims at."""

WATCHED = 8192
"""Points whose assignments are kept, to align labels by."""

STRIDE = 10
"""Transitions that a chain makes between looks at the progress bar and at interrupts."""


class Transition(NamedTuple):
    """One state of a chain."""

    sites: Values
    assignments: Array
    """z, of shape (N,), or longer with padding."""
    stats: dict[str, Array]
    """Scalars, with ``total_log_likelihood`` among them."""


Chain = Callable[[Array], Iterator[Transition]]
"""Maps a random key to an endless chain."""


@dataclass(frozen=True)
class Sampler:
    """The settings of a Markov chain sampler.

    Attributes:
        chains: Independent chains. They share the cores.
        draws: Transitions after warm-up in each chain. By default fewer for larger problems, and
            thinned to 500. They are also thinned if they would take more than half a GiB.
        warmup: Transitions that are discarded first; by default half as many as the draws.
        max_minutes: Refuse a problem that would take a two-core machine longer than about this.
    """

    chains: int = 4
    draws: int | None = None
    warmup: int | None = None
    max_minutes: float = 5

    longest: ClassVar[int]
    """The default number of draws for a small problem."""
    instead: ClassVar[str]
    """The methods to name when a problem is too large."""

    def __post_init__(self) -> None:
        require_whole(chains=self.chains)
        require_whole(8, draws=FEWEST if self.draws is None else self.draws)
        require_whole(0, warmup=self.warmup or 0)

    def seconds(self, points: int, truncation: int, dimensions: int) -> float:
        """A rough cost of one transition."""
        raise NotImplementedError

    def chain(self, problem: Problem, target: Target, warmup: int) -> Chain:
        raise NotImplementedError

    def run(self, problem: Problem) -> Inference:
        self.lengths(problem.data.rows[0].shape, problem.truncation)
        problem = informed(problem, grow=True)
        warmup, draws = self.lengths(problem.data.rows[0].shape, problem.truncation)
        target = Target.of(problem.model, problem.data, problem.truncation)
        stored = affordable(target, (self.draws or RETAINED) * self.chains) // self.chains
        stored = max(stored, 8, -(-TAIL // self.chains))
        kept = range(warmup, warmup + draws, -(-draws // stored))
        rng = np.random.default_rng(problem.seed)
        watched = rng.choice(len(problem.data), min(len(problem.data), WATCHED), replace=False)
        chain = self.chain(problem, target, warmup)
        keys = jax.random.split(jax.random.key(problem.seed), self.chains)
        records = [_record(chain(key), kept, problem, watched) for key in keys]
        sites, assignments, stats = _advance(records, kept.stop, type(self).__name__, problem)
        orders = best_orders(assignments, problem.start.argmax(1)[watched], kinds(target))
        sites, orders = _relabel_if_exchangeable(target, problem.data, sites, orders)
        stats["sizes"] = np.take_along_axis(stats["sizes"], orders, 1)
        sites, stats = jax.tree.map(
            lambda array: array.reshape(self.chains, -1, *array.shape[1:]), (sites, stats)
        )
        occupancy = (stats["sizes"] > 0).mean((0, 1))
        communities = occupancy >= min(ESTABLISHED, occupancy.max())
        found = from_draws(target, problem.data, sites, stats, communities, converged=False)
        return replace(found, converged=mixing(found).converged)

    def lengths(self, shape: tuple[int, ...], truncation: int) -> tuple[int, int]:
        """The numbers of warm-up transitions and of draws, if they can be afforded."""
        points, dimensions = shape
        size = (
            f"{points:,} points in {dimensions} dimensions with {truncation} components; use "
            f"{self.instead}, lower the truncation"
        )
        return self.afforded(self.seconds(points, truncation, dimensions), size)

    def afforded(self, seconds: float, size_and_remedy: str) -> tuple[int, int]:
        """The same for a transition that takes so many seconds."""
        each = self.chains * seconds
        draws = self.draws or int(np.clip(AIM / (1.5 * each), FEWEST, self.longest))
        warmup = draws // 2 if self.warmup is None else self.warmup
        if (minutes := each * (warmup + draws) / 60) > self.max_minutes:
            raise Unsuitable(
                f"{type(self).__name__} would take about {minutes:,.0f} minutes for "
                f"{size_and_remedy}, or raise max_minutes"
            )
        return warmup, draws


def draw_assignments(key: Array, log_joint: Array) -> tuple[Array, Array]:
    """z_i given log p(row i, z_i = k) of shape (n, K), and each row's log likelihood."""
    peak = log_joint.max(1, keepdims=True)
    cumulative = jnp.exp(log_joint - peak).cumsum(1)
    total = cumulative[:, -1:]
    threshold = (1 - jax.random.uniform(key, total.shape, total.dtype)) * total
    return (cumulative < threshold).sum(1, dtype=jnp.int32), (peak + jnp.log(total))[:, 0]


def kinds(target: Target) -> np.ndarray:
    """A number for each component, equal for those that the likelihoods' priors treat alike."""
    model, size = target.model, target.truncation
    if not target.conjugate:
        return np.zeros(size, int)
    tables = np.hstack(natural_parameters(model, prior(model, size), np.float32)[1:])
    return np.unique(tables, axis=0, return_inverse=True)[1]


def _record(
    chain: Iterator[Transition], kept: range, problem: Problem, watched: np.ndarray
) -> Iterator[Transition | None]:
    """For each transition, what is to be stored of it on the host."""
    for step, transition in enumerate(islice(chain, kept.stop)):
        if step not in kept:
            np.asarray(transition.assignments)  # waits, so that the progress bar tells the truth
            yield None
            continue
        sites, assignments, stats = jax.tree.map(np.asarray, transition)
        sizes = np.bincount(assignments[: len(problem.data)], minlength=problem.truncation)
        yield Transition(sites, assignments[watched], stats | {"sizes": sizes})  # type: ignore[dict-item]


def _advance(records: list[Iterator], length: int, name: str, problem: Problem) -> Any:
    """Run the chains side by side, and stack what they kept, one chain after another."""
    from tqdm import tqdm

    @in_float64
    def stride(record: Iterator) -> list[Transition]:
        return [kept for kept in islice(record, STRIDE) if kept is not None]

    stored: list[list[Transition]] = [[] for _ in records]
    starts = range(0, length, STRIDE)
    hidden = None if problem.progress else True
    with ThreadPoolExecutor(CORES) as pool:
        for start in tqdm(starts, name, unit_scale=STRIDE, leave=False, disable=hidden):
            # NumPyro's handlers are global, so the first stride, which traces, takes no threads.
            strides = pool.map(stride, records) if start else map(stride, records)
            for kept, more in zip(stored, strides, strict=True):
                kept += more
    transitions = [transition for kept in stored for transition in kept]
    found = jax.tree.map(lambda *leaves: np.stack(leaves), *transitions)
    if not np.isfinite(found.stats["total_log_likelihood"]).all():
        raise FloatingPointError(
            f"{name}'s likelihood is not finite; check the model's priors, and run cp.check on "
            "any block of your own"
        )
    return found


def _relabel_if_exchangeable(
    target: Target, data: Data, sites: Draws, orders: np.ndarray
) -> tuple[Draws, np.ndarray]:
    """The relabelled draws, unless a few of them show that this changes the model's likelihood."""
    moved, unmoved = relabel(target, sites, orders), np.arange(target.truncation)
    if target.conjugate or (orders == unmoved).all():
        return moved, orders
    tried = np.argsort((orders == unmoved).sum(1))[:8]
    pair = {name: np.concatenate([sites[name][tried], moved[name][tried]]) for name in sites}
    before, after = np.split(next(log_likelihoods(target, pair, data)), 2)
    if np.allclose(before, after, atol=1e-4):
        return moved, orders
    return sites, np.broadcast_to(unmoved, orders.shape)
