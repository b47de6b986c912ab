"""Stochastic variational inference: NumPyro's SVI on the declared model and its guide."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array

from ..mixture.factors import Normal
from ..mixture.model import Model
from .draws import affordable, from_draws
from .guide import Batch, Guide, Loss, draw_guide, guide, model
from .informed import informed
from .limits import require_whole
from .method import Inference, Problem, follow
from .offsets import can_shift
from .start import known_labels
from .sweeps import local_step, responsibilities_of, statistics_of
from .target import Target, centre_and_spread, draw_prior, unconstrain
from .updates import elbo, global_step, prior, update_block

ROUND = 100
"""Steps between looks at the ELBO."""

PATIENCE = 3
"""Rounds without a gain, after which the step size falls to a third."""

DRAWS = 1000
"""Draws that stand for q where the model is not conjugate."""

STAGES = 5
"""Step sizes that are tried before the run has converged."""


@dataclass(frozen=True)
class SVI:
    """Stochastic gradient ascent on the ELBO, with Adam. It takes any model.

    Sites without a guide factor get independent Normals over their unconstrained coordinates.

    Attributes:
        max_steps: The most gradient steps, rounded up to a hundred.
        step_size: Adam's first step size, in standard deviations of q. It falls as the ELBO stalls.
        batch_size: Rows in a step. By default 1,024, or fewer where K D² is large.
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
        target = Target.of(problem.model, problem.data, problem.truncation)
        q, trace = self.optimise(problem, target)
        if _is_mean_field(target):
            responsibilities = responsibilities_of(problem.model, q.declared, problem.data)
            return Inference(responsibilities, q=jax.device_get(q.declared), **trace)
        keys = jax.random.split(jax.random.key(problem.seed), affordable(target, DRAWS))
        sites, ratios = jax.tree.map(lambda a: np.asarray(a)[None], draw_guide(target, q, keys))
        return from_draws(target, problem.data, sites, {"log_prior_ratio": ratios}, **trace)

    def optimise(self, problem: Problem, target: Target) -> tuple[Guide, dict[str, Any]]:
        """The fitted guide, and the trace that `follow` kept."""
        conjugate = _is_mean_field(target)
        rounds = self._rounds(problem if conjugate else informed(problem), target, conjugate)
        return follow(rounds, -(-self.max_steps // ROUND), "SVI", problem.progress)

    def _rounds(
        self, problem: Problem, target: Target, conjugate: bool
    ) -> Iterator[tuple[Guide, float]]:
        """Take rounds of steps, each in fresh coordinates around the last one's result."""
        rng = np.random.default_rng(problem.seed)
        q = exact_start(problem) if conjugate else _vague_start(target)
        work = problem.truncation * problem.data.rows[0].shape[1] ** 2
        size = self.batch_size or int(np.clip(2**22 // work, 128, 1024))
        # Without exact updates, a first stage fits q to the starting labels.
        for stage in range(0 if conjugate else -1, STAGES):
            labels = problem.start.argmax(1) if stage < 0 else np.full(len(problem.data), -1)
            best, stalled = -np.inf, 0
            while stalled < PATIENCE:
                batches = _batches(problem, labels, size, rng)
                key, step_size = rng.integers(2**31), self.step_size / 3 ** max(stage, 0)
                q, bound = _round(target, q, batches, key, step_size, conjugate)
                if conjugate:
                    q, bound = _sorted(problem, q)
                stalled = 0 if bound > best + 1e-4 * len(problem.data) else stalled + 1
                best = max(best, float(bound))
                yield q, bound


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
        offsets = svi.get_params(state)["offsets"]
        return (state, jax.tree.map(lambda m, x: m + weight * x, mean, offsets)), loss

    first = jax.tree.map(lambda leaf: leaf[0], batches)
    state = svi.init(jax.random.key(seed), target, anchor, first, conjugate)
    weights = (jnp.arange(ROUND) >= ROUND // 2) / (ROUND // 2)
    start = state, jax.tree.map(jnp.zeros_like, anchor)
    (_, offsets), losses = jax.lax.scan(step, start, (batches, weights))
    return anchor.shifted(offsets), -jnp.nanmean(losses)


def _batches(problem: Problem, labels: np.ndarray, size: int, rng: np.random.Generator) -> Batch:
    """A round's minibatches, stacked: passes over the rows, each in a new order."""
    count = len(problem.data)
    size = min(size, count)
    needed = ROUND * size
    passes = [rng.choice(count, min(count, needed - at), False) for at in range(0, needed, count)]
    index = np.concatenate(passes).reshape(ROUND, size)
    rows = tuple(np.asarray(array[index], float) for array in problem.data.rows)
    return Batch(rows, np.full(ROUND, count / size), labels[index])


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


def _sorted(problem: Problem, q: Guide) -> tuple[Guide, float]:
    """q and its exact ELBO, with the components by size if that is better: no gradient can."""
    mixture, labelled = problem.model, known_labels(problem.model)
    statistics = jax.device_get(local_step(mixture, q.declared, problem.data))
    bound = float(jax.jit(elbo)(mixture, q.declared, statistics))
    pinned = np.arange(problem.truncation) < (labelled.levels if labelled else 0)
    order = np.argsort(np.where(pinned, -np.inf, -statistics.counts.round()), kind="stable")
    if (np.diff(order) > 0).all():
        return q, bound
    moved, gained = _permute(
        mixture, q.declared, statistics.regroup(order.argsort(), len(order)), order
    )
    return (Guide(moved, {}), float(gained)) if gained > bound else (q, bound)


@jax.jit
def _permute(mixture: Model, q: dict, statistics: Any, order: Array) -> tuple[dict, Array]:
    own = {s for block in mixture.likelihoods for s in block.factors(len(order))} - {
        *mixture.shared
    }
    q = q | {site: jax.tree.map(lambda leaf: leaf[order], q[site]) for site in own}
    q = update_block(mixture.weights, q, statistics.counts)
    return q, elbo(mixture, q, statistics)
