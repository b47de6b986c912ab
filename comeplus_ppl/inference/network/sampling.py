"""Gibbs on a graph: chains from dispersed starts."""

from itertools import islice

import numpy as np

from ...sparse_rows import indicator
from ...threads import in_threads
from ..method import Inference
from .chain import transitions
from .partitions import consensus
from .problem import GraphProblem
from .proposals import Tree, halves


def dispersed(problem: GraphProblem, mode: np.ndarray, chains: int) -> list[np.ndarray]:
    """A start for each chain: the mode, the mode with each community halved, and then fresh
    proposals of as many communities and of half as many, in turn. With K held, all have that K."""
    rng, count = np.random.default_rng([problem.seed, 5]), int(mode.max()) + 1
    starts = [mode, 2 * mode + halves(problem.points, mode, rng)] if problem.free else [mode]
    while len(starts) < chains:
        wanted = -(-count // (1 + (problem.free and len(starts) % 2)))
        fresh = Tree.of(problem.views[len(starts) % len(problem.views)], rng).cut(wanted)
        fresh = problem.evidence.arranged(fresh)
        is_comparable = fresh.max() + 1 == count and problem.evidence.links.hints.max() < 0
        starts.append(fresh if problem.free or is_comparable else mode)
    return starts[:chains]


def sample(problem: GraphProblem, starts: list[np.ndarray], kept: range) -> list[Inference]:
    """A chain from each start, with the transitions in the range. `pooled` summarises them."""
    from tqdm import tqdm

    evidence, hidden = problem.evidence, None if problem.progress else True

    def run(number: int) -> Inference:
        rng = np.random.default_rng([problem.seed, 6, number, problem.free])
        chain = transitions(evidence, evidence.arranged(starts[number]), problem.free, rng)
        partitions, totals = [], []
        for labels, total in islice(chain, kept.start, kept.stop, kept.step):
            partitions.append(labels)
            totals.append(total)
            bar.update()
        if not np.isfinite(totals).all():
            raise FloatingPointError(
                "Gibbs's likelihood is not finite; check the model's priors, and run cp.check on "
                "any block of your own"
            )
        drawn, stats = np.array([partitions]), {"total_log_likelihood": np.array([totals])}
        return Inference(indicator(consensus(drawn)), False, sample_stats=stats, partitions=drawn)

    with tqdm(None, "Gibbs", len(starts) * len(kept), leave=False, disable=hidden) as bar:
        return in_threads(run, range(len(starts)))
