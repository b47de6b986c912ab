"""Gibbs on a graph: chains from dispersed starts, and their summary."""

from itertools import islice

import numpy as np
from scipy import sparse

from ...sparse_rows import indicator
from ...threads import in_threads
from ..diagnostics import mixing_of_partitions
from ..method import Inference
from .chain import transitions
from .partitions import aligned, consensus, frequencies
from .problem import GraphProblem, with_runners_up
from .proposals import Tree, halves


def dispersed(problem: GraphProblem, mode: np.ndarray, chains: int) -> list[np.ndarray]:
    """A start for each chain: the mode, the mode with each community halved, and then fresh
    proposals of as many communities and of half as many, in turn."""
    rng, count = np.random.default_rng([problem.seed, 5]), int(mode.max()) + 1
    starts = [mode, 2 * mode + halves(problem.points, mode, rng)] if problem.free else [mode]
    while len(starts) < chains:
        wanted = -(-count // (1 + (problem.free and len(starts) % 2)))
        fresh = Tree.of(problem.views[len(starts) % len(problem.views)], rng).cut(wanted)
        fresh = problem.evidence.arranged(fresh)
        is_comparable = fresh.max() + 1 == count and not problem.evidence.links.hints.max() >= 0
        starts.append(fresh if problem.free or is_comparable else mode)
    return [problem.evidence.arranged(start) for start in starts[:chains]]


def sample(problem: GraphProblem, starts: list[np.ndarray], kept: range) -> Inference:
    """Run a chain from each start, and keep the transitions in the range."""
    from tqdm import tqdm

    evidence, hidden = problem.evidence, None if problem.progress else True
    rngs = np.random.default_rng([problem.seed, 6]).spawn(len(starts))
    chains = [transitions(evidence, s, problem.free, g) for s, g in zip(starts, rngs, strict=True)]
    with tqdm(None, "Gibbs", len(chains) * len(kept), leave=False, disable=hidden) as bar:

        def run(chain: object) -> list[tuple[np.ndarray, float]]:
            found = []
            for transition in islice(chain, kept.start, kept.stop, kept.step):  # type: ignore[call-overload]
                found.append(transition)
                bar.update()
            return found

        records = in_threads(run, chains)
    partitions = np.array([[labels for labels, _ in record] for record in records])
    totals = np.array([[total for _, total in record] for record in records])
    if not np.isfinite(totals).all():
        raise FloatingPointError(
            "Gibbs's likelihood is not finite; check the model's priors, and run cp.check on any "
            "block of your own"
        )
    pivot = evidence.arranged(consensus(partitions), by_region=False)
    partitions, count = aligned(partitions, pivot), int(pivot.max()) + 1
    trace = sparse.csr_array(indicator(pivot) * 1e-9)  # so that no row is empty
    memberships = with_runners_up(evidence, frequencies(partitions, count) + trace, pivot)
    some = partitions.reshape(-1, len(pivot))[:: -(-totals.size // 50)]
    table = np.mean([evidence.table(z, max(count, int(z.max()) + 1))[:count] for z in some], 0)
    return Inference(
        memberships,
        mixing_of_partitions(partitions, totals, count).converged,
        edge_factors=evidence.edge_factors(evidence.update(table).q),
        sample_stats={"total_log_likelihood": totals},
        partitions=partitions,
    )
