"""Stochastic variational inference: NumPyro's SVI on the declared model and its guide."""

from collections import abc
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from numpy.random import Generator

from ..model.factors import Normal
from ..model.model import Model
from .chains import TAIL
from .data import Data
from .draws import affordable, from_draws
from .guide import Batch, Guide, Loss, draw_guide, guide, model
from .informed import informed
from .limits import require_whole
from .method import Inference, Problem, follow
from .moves import advance, improve
from .offsets import can_shift
from .sweeps import local_step, responsibilities_of, statistics_of
from .target import Target, centre_and_spread, draw_prior, unconstrain
from .updates import elbo, global_step, prior

if TYPE_CHECKING:
    from .network.evidence import Evidence
    from .network.problem import GraphProblem

ROUND = 100
"""Steps between looks at the ELBO."""

TOLERANCE = 1e-4
"""The least gain of a round, in nats for each point, or for each five numbers in q if more."""

PATIENCE = 3
"""Rounds without a gain, after which the step size falls to a third."""

DRAWS = 1000
"""Draws that stand for q where the model is not conjugate."""

STAGES = 5
"""Step sizes that are tried before the run has converged."""

LARGEST = 64
"""The most communities in a first proposal on a graph. A step costs edges times communities."""


Rounds = abc.Generator[tuple[Guide, float], None, Guide]
"""Yields q and the ELBO after each round, and returns the last q."""


@dataclass(frozen=True)
class SVI:
    """Stochastic gradient ascent on the ELBO, with Adam. It takes any model.

    Sites without a guide factor get independent Normals over their unconstrained coordinates.
    Without ``init``, a conjugate model is offered CAVI's moves once, when the ELBO first stalls.

    Attributes:
        max_steps: The most gradient steps, rounded up to a hundred.
        step_size: Adam's first step size, in standard deviations of q. It falls as the ELBO stalls.
        batch_size: Rows in a step. By default 1,024, or fewer where K D² is large. On a
            graph, edges in a step; by default all.
    """

    max_steps: int = 20_000
    step_size: float = 0.1
    batch_size: int | None = None

    def __post_init__(self) -> None:
        require_whole(max_steps=self.max_steps)
        if self.batch_size is not None:
            require_whole(batch_size=self.batch_size)
        if not self.step_size > 0:
            raise ValueError(f"step_size is {self.step_size}; give a positive number")

    def run(self, problem: Problem) -> Inference:
        q, trace = self.optimise(problem)
        target = Target.of(problem.model, problem.data, problem.truncation)
        if _is_mean_field(target):
            responsibilities = responsibilities_of(problem.model, q.declared, problem.data)
            return Inference(responsibilities, q=jax.device_get(q.declared), **trace)
        keys = jax.random.split(jax.random.key(problem.seed), max(affordable(target, DRAWS), TAIL))
        sites, ratios = jax.tree.map(lambda a: np.asarray(a)[None], draw_guide(target, q, keys))
        return from_draws(target, problem.data, sites, {"log_prior_ratio": ratios}, **trace)

    def run_on_graph(self, problem: "GraphProblem") -> list[Inference]:
        from .network import gradient
        from .network.search import Mode

        def settle(evidence: "Evidence", labels: np.ndarray, most: int | None) -> Mode:
            steps = gradient.ascend(evidence, labels, self.step_size, self.batch_size, problem.seed)
            rounds = 1 if most else -(-self.max_steps // ROUND)
            return Mode(*follow(steps, rounds, "SVI", progress=False))

        # NumPyro's handlers are global, so its runs cannot share the cores.
        return problem.runs(settle, 1, largest=LARGEST, threads=False)

    def optimise(self, problem: Problem) -> tuple[Guide, dict[str, Any]]:
        """The fitted guide, and the trace that `follow` kept."""
        target = Target.of(problem.model, problem.data, problem.truncation)
        rounds = self._mean_field if _is_mean_field(target) else self._automatic
        steps = rounds(problem, target, np.random.default_rng(problem.seed))
        return follow(steps, -(-self.max_steps // ROUND), "SVI", problem.progress)

    def _mean_field(self, problem: Problem, target: Target, rng: Generator) -> Rounds:
        q = yield from self._stage(problem, target, exact_start(problem), 0, rng)
        if not problem.warm and (moved := _after_moves(problem, q)):
            size = len(problem.model.weights.expected_log_weights(moved.declared))
            q, target = moved, replace(target, truncation=size)
        for stage in range(1, STAGES):
            q = yield from self._stage(problem, target, q, stage, rng)
        return q

    def _automatic(self, problem: Problem, target: Target, rng: Generator) -> Rounds:
        """No update fits q to the starting labels, so a first stage does, holding them fixed."""
        labels = informed(problem).start.argmax(1)
        q = yield from self._stage(problem, target, _vague_start(target), 0, rng, labels)
        for stage in range(STAGES):
            q = yield from self._stage(problem, target, q, stage, rng)
        return q

    def _stage(
        self,
        problem: Problem,
        target: Target,
        q: Guide,
        stage: int,
        rng: Generator,
        labels: np.ndarray | None = None,
    ) -> Rounds:
        """Rounds at one step size, each in coordinates around the last, until the ELBO stalls."""
        work = target.truncation * target.dimensions**2
        size = self.batch_size or int(np.clip(2**22 // work, 128, 1024))
        exact, step_size = _is_mean_field(target), self.step_size / 3**stage
        best, stalled = _exact_bound(problem, q) if exact else -np.inf, 0
        margin = TOLERANCE * max(len(problem.data), sum(map(np.size, jax.tree.leaves(q))) / 5)
        while stalled < PATIENCE:
            batches = _batches(problem.data, labels, size, rng)
            moved, estimate = _round(target, q, batches, rng.integers(2**31), step_size, exact)
            bound = _exact_bound(problem, moved) if exact else float(estimate)
            stalled = 0 if bound > best + margin else stalled + 1
            if exact and bound < best:  # noise won this round, so it is undone
                moved, bound = q, best
            q, best = moved, max(best, bound)
            yield q, bound
        return q


def _is_mean_field(target: Target) -> bool:
    """Whether the model is conjugate, with factors of kinds that gradients can move."""
    if not target.conjugate:
        return False
    return all(map(can_shift, prior(target.model, target.truncation).values()))


@partial(jax.jit, static_argnums=5)
def _round(
    target: Target, anchor: Guide, batches: Batch, seed: int, step_size: float, conjugate: bool
) -> tuple[Guide, Array]:
    """q averaged over the later half of a round, and the mean estimate of the ELBO."""
    svi = numpyro.infer.SVI(model, guide, numpyro.optim.Adam(step_size, b2=0.99), Loss())

    def step(carry: Any, inputs: Any) -> Any:
        (state, mean), (batch, weight) = carry, inputs
        state, loss = svi.stable_update(state, target, anchor, batch, conjugate)
        offsets = svi.get_params(state)["_guide_offsets"]
        return (state, jax.tree.map(lambda m, x: m + weight * x, mean, offsets)), loss

    first = jax.tree.map(lambda leaf: leaf[0], batches)
    state = svi.init(jax.random.key(seed), target, anchor, first, conjugate)
    weights = (jnp.arange(ROUND) >= ROUND // 2) / (ROUND // 2)
    start = state, jax.tree.map(jnp.zeros_like, anchor)
    (_, offsets), losses = jax.lax.scan(step, start, (batches, weights))
    return anchor.shifted(offsets), -jnp.nanmean(losses)


def _batches(data: Data, labels: np.ndarray | None, size: int, rng: Generator) -> Batch:
    """A round's minibatches, stacked: passes over the rows, each in a new order."""
    count = len(data)
    size = min(size, count)
    needed = ROUND * size
    passes = [rng.choice(count, min(count, needed - at), False) for at in range(0, needed, count)]
    index = np.concatenate(passes).reshape(ROUND, size)
    rows = tuple(np.asarray(array[index], float) for array in data.rows)
    held = np.full(index.shape, -1) if labels is None else labels[index].astype(int)
    return Batch(rows, np.full(ROUND, count / size), held)


def exact_start(problem: Problem) -> Guide:
    """The factors that fit the starting assignments."""
    statistics = statistics_of(problem.model, problem.data, problem.start)
    return Guide(global_step(problem.model, statistics)[0], {})


def _vague_start(target: Target) -> Guide:
    """Declared factors at their priors; automatic ones at the prior's median, and narrower."""
    declared = prior(target.model, target.truncation) if isinstance(target.model, Model) else {}
    declared = {site: factor for site, factor in declared.items() if can_shift(factor)}
    draws = draw_prior(target, jax.random.split(jax.random.key(0), 64))
    medians, spreads = centre_and_spread(unconstrain(target, draws))
    others = [site for site in medians if site not in declared]
    return Guide(declared, {site: Normal(medians[site], spreads[site] ** 2 / 9) for site in others})


def _exact_bound(problem: Problem, q: Guide) -> float:
    """The ELBO of q with the optimal q(z), in closed form."""
    statistics = local_step(problem.model, q.declared, problem.data)
    return float(jax.jit(elbo)(problem.model, q.declared, statistics))


def _after_moves(problem: Problem, q: Guide) -> Guide | None:
    """q after the merges, splits and reorderings that no gradient can make, if any of them pays."""
    margin, moved = max(1, TOLERANCE * len(problem.data)), None
    state = advance(problem.model, problem.data, q.declared)
    while better := improve(problem.model, problem.data, state, margin, thorough=True):
        state, moved = better, Guide(better.q, {})
    return moved
