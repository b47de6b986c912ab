"""NumPyro's No-U-Turn sampler on the model with its assignments summed out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import infer
from numpyro.infer.hmc import HMCState, hmc

from ..model.model import Rows
from .chains import Chain, Sampler, Transition, draw_assignments
from .guide import draw_guide
from .lapack import unbatched
from .method import Problem
from .svi import SVI, exact_start
from .target import Target, Values, centre_and_spread, constrain, sample_values, unconstrain

LEAPFROGS = 60
"""Gradients in a typical transition."""


class Density(NamedTuple):
    """The posterior, in unconstrained coordinates that a variational fit has standardised."""

    target: Target
    rows: Rows
    centres: Values
    spreads: Values

    def free(self, position: Values) -> Values:
        return jax.tree.map(lambda c, s, x: c + s * x, self.centres, self.spreads, position)

    def log_joint(self, position: Values) -> tuple[Values, Array]:
        """The sites' values, and log p(row i, z_i = k) under them."""
        values = constrain(self.target, self.free(position))
        return values, self.target.log_joint(values, self.rows)

    @unbatched
    def potential(self, position: Values) -> Array:
        """−log p(data, sites). The weights are not renormalised over the truncation."""
        log_prior, _ = infer.util.log_density(
            sample_values, (self.target, self.free(position)), {}, {}
        )
        return -log_prior - jax.nn.logsumexp(self.log_joint(position)[1], 1).sum()


@dataclass(frozen=True)
class NUTS(Sampler):
    """Exact posterior draws for any model with continuous sites, on small problems.

    Attributes:
        target_accept: The acceptance rate that warm-up aims at. Raise it if transitions diverge.
    """

    target_accept: float = 0.85

    longest = 1000
    instead = "cp.Gibbs() (cp.SVI() if the model is not conjugate)"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.target_accept < 1:
            raise ValueError(f"target_accept is {self.target_accept}; give a number in (0, 1)")

    def seconds(self, points: int, truncation: int, dimensions: int) -> float:
        each = points * (3e-8 + 1e-8 * dimensions) + 5e-6 + 5e-9 * dimensions**3
        return LEAPFROGS * truncation * each

    def chain(self, problem: Problem, target: Target, warmup: int) -> Chain:
        q = exact_start(problem) if target.conjugate else SVI().optimise(problem)[0]

        def draw(key: Array) -> Values:
            return unconstrain(target, draw_guide(target, q, jax.random.split(key, 32))[0])

        rows = tuple(jnp.asarray(array, float) for array in problem.data.rows)
        scales = centre_and_spread(draw(jax.random.key(problem.seed)))
        density = jax.device_put(Density(target, rows, *scales))

        def run(key: Array) -> Iterator[Transition]:
            first = jax.tree.map(lambda x, c, s: (jax.device_get(x)[0] - c) / s, draw(key), *scales)
            state = _begin(density, first, key, warmup, self.target_accept)
            while True:
                state, transition = _step(density, state, warmup, self.target_accept)
                yield transition

        return run


def _kernel(
    density: Density, position: Values, key: Array, warmup: int, accept: float
) -> tuple[HMCState, Callable[[HMCState], HMCState]]:
    """NumPyro's first state and its transition. The first gradient is left to `_step`."""
    begin, advance = hmc(density.potential)
    start = infer.util.ParamInfo(position, jnp.zeros(()), position)
    return begin(start, warmup, 0.2, target_accept_prob=accept, rng_key=key), advance


@partial(jax.jit, static_argnums=(3, 4))
def _begin(density: Density, position: Values, key: Array, warmup: int, accept: float) -> HMCState:
    state, _ = _kernel(density, position, key, warmup, accept)
    energy, gradient = jax.value_and_grad(density.potential)(position)
    return state._replace(potential_energy=energy, z_grad=gradient)


@partial(jax.jit, static_argnums=(2, 3))
def _step(density: Density, state: Any, warmup: int, accept: float) -> tuple[HMCState, Transition]:
    state = _kernel(density, state.z, state.rng_key, warmup, accept)[1](state)
    values, log_joint = density.log_joint(state.z)
    assignments, log_likelihoods = draw_assignments(jax.random.fold_in(state.rng_key, 7), log_joint)
    stats = {
        "total_log_likelihood": log_likelihoods.sum(),
        "lp": -state.potential_energy,
        "energy": state.energy,
        "diverging": state.diverging,
        "acceptance_rate": state.accept_prob,
        "n_steps": state.num_steps,
        "step_size": state.adapt_state.step_size,
    }
    return state, Transition(values, assignments, stats)
