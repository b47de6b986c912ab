"""A posterior as the groups that ArviZ reads."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import xarray as xr

from ..inference.alignment import component_axes
from ..inference.data import Data
from ..inference.draws import affordable, log_likelihoods, log_masses
from ..inference.limits import require_whole
from ..inference.method import Draws, flatten
from ..inference.posterior import Posterior
from ..inference.precision import in_float64
from ..inference.questions import component_sizes
from ..inference.replicates import new_vectors, prior_draws, without_padding
from ..inference.target import Target
from ..threads import one_blas_thread
from .arviz_versions import container

SCALARS = 40
"""The most numbers in a draw of the default ``posterior`` group: ArviZ plots no more than this."""

NODES = 20_000
"""The most nodes in the pointwise groups. A larger fit gives a fixed random sample of its nodes."""

POINTWISE = 10_000_000
"""The most numbers in the log likelihood, and in the posterior predictive."""

VARIATIONAL_DRAWS = 1000
PRIOR_DRAWS = 200

SAMPLE = ("chain", "draw")
DIMS = {
    "n_communities": (),
    "weights": ("community",),
    "means": ("community", "dimension"),
    "covariances": ("community", "dimension", "other_dimension"),
    "spreads": ("community",),
    "sizes": ("community",),
}
RESTATED = ("sticks", "proportions", "precision_trils", "precisions")
"""Sites that ``weights`` and ``covariances`` say again."""


@in_float64
@one_blas_thread()
def to_arviz(
    posterior: Posterior, var_names: Sequence[str] | None, draws: int | None, seed: int
) -> Any:
    """The groups, in the container of the installed ArviZ.

    ``log_likelihood`` has z summed out and the weights normalised. Variational draws are
    independent and form one chain, so ArviZ's R-hat and ESS say nothing about them.
    """
    if draws is not None:
        require_whole(draws=draws)
    posterior = without_padding(posterior)
    target, data = posterior.target, posterior.data
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:NODES])
    samples, stats = _thinned(posterior, min(draws or POINTWISE, POINTWISE // len(rows)), seed)
    parameters = _variables(target, samples | {"sizes": stats.pop("sizes")}, posterior.components)
    chosen = _chosen(parameters, var_names)
    prior = _variables(target, _prior(posterior, seed + 1), range(posterior.n_communities))
    nodes = {"node": _coordinate([posterior.nodes[row] for row in rows])}
    observed = Data(tuple(np.asarray(array[rows]) for array in data.rows))
    likelihood = _log_likelihood(target, samples, observed)
    stats["mean_log_likelihood"] = likelihood["x"].to_numpy().mean(2)
    groups = {
        "posterior": chosen,
        "prior": prior[list(chosen)].sel({k: chosen[k] for k in chosen.dims if k not in SAMPLE}),
        "posterior_predictive": _predictive(target, samples, len(rows), jax.random.key(seed + 2)),
        "log_likelihood": likelihood,
        "observed_data": xr.Dataset({"x": (("node", "dimension"), observed.rows[0])}),
        "sample_stats": xr.Dataset({name: (SAMPLE, values) for name, values in stats.items()}),
        "parameters": parameters,
    }
    about = {  # netCDF takes neither booleans nor None
        "inference_library": "comeplus_ppl",
        "method": posterior.method,
        "converged": int(posterior.converged),
        "n_nodes": len(data),
    }
    return container({name: _labelled(g, nodes).assign_attrs(about) for name, g in groups.items()})


def _thinned(posterior: Posterior, most: int, seed: int) -> tuple[Draws, Draws]:
    """At most about ``most`` draws, and their statistics."""
    samples = posterior.draws(affordable(posterior.target, min(most, VARIATIONAL_DRAWS)), seed)
    chains, length = samples["weights"].shape[:2]
    sizes = component_sizes(posterior, chains * length, seed).reshape(chains, length, -1)
    stats = posterior.inference.sample_stats | {"sizes": sizes}
    stride = -(-chains * length // most)
    return jax.tree.map(lambda array: array[:, ::stride], (samples, stats))


def _variables(target: Target, samples: Draws, components: Any) -> xr.Dataset:
    """The summaries and then the model's own sites, for the given components."""
    variances = np.diagonal(samples["covariances"], axis1=-2, axis2=-1)
    occupied = (samples["sizes"] > 0).sum(-1)
    samples = samples | {"n_communities": occupied, "spreads": np.sqrt(variances.mean(-1))}
    dims, axes = dict(DIMS), component_axes(target)
    for name, site in target.sites.items():
        if name not in DIMS and name not in RESTATED:
            dims[name] = tuple(
                "community"
                if (axes.get(name), size) == (i, target.truncation)
                else f"{name}_dim_{i}"
                for i, size in enumerate(site.shape)
            )
    found = xr.Dataset({name: ((*SAMPLE, *own), samples[name]) for name, own in dims.items()})
    return _labelled(found.isel(community=list(components)), {})


def _chosen(parameters: xr.Dataset, names: Sequence[str] | None) -> xr.Dataset:
    """The named variables, or else each in turn that still fits in `SCALARS`."""
    if names is not None:
        names = [names] if isinstance(names, str) else list(names)
        if not names or set(names) - set(parameters):
            raise ValueError(f"var_names is {names}; choose from {list(parameters)}")
        return parameters[names]
    shown = parameters.drop_vars("sizes").isel(community=slice(SCALARS // 2 - 1))
    sizes = {name: variable[0, 0].size for name, variable in shown.items()}
    kept: list[Any] = []
    for name in sorted(sizes, key=lambda name: sizes[name] > 1):
        restates = name == "spreads" and "covariances" in kept
        if not restates and sum(sizes[other] for other in (*kept, name)) <= SCALARS:
            kept.append(name)
    return shown[kept]


def _prior(posterior: Posterior, seed: int) -> Draws:
    found = prior_draws(posterior, affordable(posterior.target, 4 * PRIOR_DRAWS) // 4, seed)
    sizes = np.random.default_rng(seed).multinomial(len(posterior.vectors), found["weights"])
    return found | {"sizes": sizes}


def _log_likelihood(target: Target, samples: Draws, data: Data) -> xr.Dataset:
    values = flatten({site: samples[site] for site in target.sites})
    table = np.concatenate(list(log_likelihoods(target, values, data)), 1)
    table -= np.asarray(log_masses(target, values))[:, None]
    shape = *samples["weights"].shape[:2], len(data)
    return xr.Dataset({"x": ((*SAMPLE, "node"), table.reshape(shape))})


def _predictive(target: Target, samples: Draws, count: int, key: jax.Array) -> xr.Dataset:
    """New data sets, for as many of the draws as `POINTWISE` allows."""
    chains, length = samples["weights"].shape[:2]
    stride = -(-chains * length * count * target.dimensions // POINTWISE)
    values = flatten({site: samples[site][:, ::stride] for site in target.sites})
    vectors = new_vectors(target, values, count, key).reshape(chains, -1, count, target.dimensions)
    variable = (*SAMPLE, "node", "dimension"), vectors
    return xr.Dataset({"x": variable}, {"draw": np.arange(length)[::stride]})


def _labelled(group: xr.Dataset, known: dict[str, np.ndarray]) -> xr.Dataset:
    """The group with a coordinate on every dimension: a known one, or else 0, 1, …"""
    bare = {str(dim): size for dim, size in group.sizes.items() if dim not in group.coords}
    return group.assign_coords({dim: known.get(dim, np.arange(size)) for dim, size in bare.items()})


def _coordinate(ids: list[Any]) -> np.ndarray:
    """Node ids in a form that netCDF takes: integers or strings as they are, and others by repr."""
    ids = [node.item() if isinstance(node, np.generic) else node for node in ids]
    if all(type(node) is int and abs(node) < 2**63 for node in ids):
        return np.array(ids)
    if not all(isinstance(node, str) and node.isprintable() for node in ids):
        ids = list(map(repr, ids))
    if len(set(ids)) < len(ids):
        ids = [f"{node} #{row}" for row, node in enumerate(ids)]
    return np.array(ids, dtype=object)
