"""A posterior as the groups that ArviZ reads."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import xarray as xr

from ..inference.alignment import component_axes
from ..inference.data import Data
from ..inference.draws import STORED, affordable, log_likelihoods, log_masses
from ..inference.limits import require_whole
from ..inference.method import Draws
from ..inference.posterior import Posterior
from ..inference.precision import in_float64
from ..inference.questions import component_sizes
from ..inference.replicates import batches, new_vectors, prior_draws, without_padding
from ..inference.target import Target
from ..threads import one_blas_thread
from .arviz_versions import SAMPLE, container
from .graph_export import GraphExport
from .results import Result, posterior_of

SCALARS = 40
"""The most numbers in a draw of the default ``posterior`` group: ArviZ plots no more than this."""

NODES = 20_000
"""The most nodes in the pointwise groups. A larger fit gives a fixed random sample of its nodes."""

POINTWISE = 10_000_000
"""The most numbers in the log likelihood, and in the posterior predictive."""

VARIATIONAL_DRAWS = 1000
PRIOR_DRAWS = 200

FEWEST = 100
"""The fewest draws that a limit on memory leaves. Pareto smoothing needs a tail to fit."""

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
def to_arviz(result: Result, var_names: Sequence[str] | None, draws: int | None, seed: int) -> Any:
    """The groups, in the container of the installed ArviZ.

    ``log_likelihood`` has the labels summed out. Variational draws form one chain, so ArviZ's
    R-hat and ESS say nothing about them.
    """
    if draws is not None:
        require_whole(draws=draws)
    posterior = without_padding(posterior_of(result))
    is_sampled = posterior.inference.samples or posterior.inference.partitions is not None
    names = [var_names] if isinstance(var_names, str) else var_names

    def most(points: int) -> int:
        return min(
            draws or (POINTWISE if is_sampled else VARIATIONAL_DRAWS),
            max(POINTWISE // points, FEWEST),
        )

    prior = _variables(
        posterior.target, _prior(posterior, seed + 1), range(posterior.n_communities)
    )
    if posterior.adjacency is None:
        rows = pointwise_rows(posterior)
        groups = _mixture_groups(posterior, rows, most(len(rows)), names, seed)
    else:
        rows, graph = np.arange(len(posterior.labels)), GraphExport(result, most, seed)
        described = _described(posterior, graph.shape, names, seed)
        groups = graph.groups() | {"parameters": graph.parameters().merge(described)}
        prior = prior.drop_vars("n_communities").merge(graph.prior(prior.sizes["draw"]))
    chosen = _chosen(_labelled(groups["parameters"], {}), names)
    prior = prior[[name for name in chosen if name in prior]]
    shown = {dim: chosen[dim] for dim in prior.dims if dim not in SAMPLE}
    groups = {"posterior": chosen, "prior": _labelled(prior, {}).sel(shown)} | groups
    nodes = {"node": _coordinate([posterior.nodes[row] for row in rows])}
    about = {  # netCDF takes neither booleans nor None
        "inference_library": "comeplus_ppl",
        "method": posterior.method,
        "converged": int(posterior.converged),
        "n_nodes": len(posterior.labels),
    }
    return container({name: _labelled(g, nodes).assign_attrs(about) for name, g in groups.items()})


def pointwise_rows(posterior: Posterior) -> np.ndarray:
    """All the points, or a sample that is the same for every method."""
    return np.sort(np.random.default_rng(0).permutation(len(posterior.vectors))[:NODES])


def _mixture_groups(
    posterior: Posterior, rows: np.ndarray, count: int, names: Sequence[str] | None, seed: int
) -> dict[str, xr.Dataset]:
    target, found = posterior.target, posterior.inference
    chains, length = found.samples["weights"].shape[:2] if found.samples else (1, count)
    stride, observed = -(-chains * length // count), posterior.data.subset(rows)
    sizes = component_sizes(posterior, chains * length, seed).reshape(chains, length, -1)
    stats = {name: v[:, ::stride] for name, v in (found.sample_stats | {"sizes": sizes}).items()}
    shape, spacing = stats["sizes"].shape[:2], -(-count * observed.rows[0].size // POINTWISE)
    kept, tables, vectors, done = [], [], [], 0
    for batch in batches(posterior, count, seed):
        kept.append(_light(posterior, batch, count, names))
        tables.append(_log_likelihood(target, batch, Data(observed.rows)))
        places = np.arange(done, done := done + len(tables[-1])) % shape[1]
        if (picked := places % spacing == 0).any():
            values = {site: batch[site][picked] for site in target.sites}
            vectors.append(new_vectors(target, values, len(rows), jax.random.key(seed + 2 + done)))
    table = np.concatenate(tables).reshape(*shape, -1)
    samples = _stacked(kept, shape) | {"sizes": stats.pop("sizes")}
    new = np.concatenate(vectors).reshape(chains, -1, *observed.rows[0].shape)
    stats["mean_log_likelihood"] = table.mean(2)
    return {
        "posterior_predictive": xr.Dataset(
            {"x": ((*SAMPLE, "node", "dimension"), new)}, {"draw": np.arange(shape[1])[::spacing]}
        ),
        "log_likelihood": xr.Dataset({"x": ((*SAMPLE, "node"), table)}),
        "observed_data": xr.Dataset({"x": (("node", "dimension"), observed.rows[0])}),
        "sample_stats": xr.Dataset({name: (SAMPLE, values) for name, values in stats.items()}),
        "parameters": _variables(target, samples, posterior.components),
    }


def _described(
    posterior: Posterior, shape: tuple[int, ...], names: Sequence[str] | None, seed: int
) -> xr.Dataset:
    """The mixture over a graph's embedding, in draws of the given (chain, draw) shape."""
    count = shape[0] * shape[1]
    drawn = [_light(posterior, batch, count, names) for batch in batches(posterior, count, seed)]
    return _variables(posterior.target, _stacked(drawn, shape), posterior.components)


def _light(posterior: Posterior, batch: Draws, count: int, names: Sequence[str] | None) -> Draws:
    """A batch with its ``spreads``, and less the variables that are restated or too large."""
    kept = {name: values for name, values in batch.items() if name not in RESTATED}
    kept["spreads"] = _spreads(batch["covariances"])
    is_large = not posterior.inference.samples and count * batch["covariances"][0].size > STORED
    if is_large and "covariances" not in (names or ()):
        del kept["covariances"]
    return kept


def _spreads(covariances: np.ndarray) -> np.ndarray:
    return np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1).mean(-1))


def _stacked(parts: list[Draws], shape: tuple[int, ...]) -> Draws:
    whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {name: values.reshape(*shape, *values.shape[1:]) for name, values in whole.items()}


def _variables(target: Target, samples: Draws, components: Any) -> xr.Dataset:
    """The summaries and then the model's own sites, for the given components."""
    if "sizes" in samples:
        samples = samples | {"n_communities": (samples["sizes"] > 0).sum(-1)}
    dims, axes = (
        {name: own for name, own in DIMS.items() if name in samples},
        component_axes(target),
    )
    for name, site in target.sites.items():
        if name not in DIMS and name not in RESTATED:
            dims[name] = tuple(
                "community"
                if (axes.get(name), size) == (i, target.truncation)
                else f"{name}_dim_{i}"
                for i, size in enumerate(site.shape)
            )
    found = xr.Dataset({name: ((*SAMPLE, *own), samples[name]) for name, own in dims.items()})
    return found.isel(community=list(components))


def _chosen(parameters: xr.Dataset, names: Sequence[str] | None) -> xr.Dataset:
    """The named variables, or else each in turn that still fits in `SCALARS`."""
    if names is not None:
        names = list(names)
        if not names or set(names) - set(parameters):
            raise ValueError(f"var_names is {names}; choose from {list(parameters)}")
        return parameters[names]
    shown = parameters if "modularity" in parameters else parameters.drop_vars("sizes")
    scalars = sum(variable.ndim == 2 for variable in shown.values())
    shown = shown.isel(community=slice(max(SCALARS - scalars, 2) // 2))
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
    return found | {"sizes": sizes, "spreads": _spreads(found["covariances"])}


def _log_likelihood(target: Target, draws: Draws, data: Data) -> np.ndarray:
    values = {site: draws[site] for site in target.sites}
    table = np.concatenate(list(log_likelihoods(target, values, data)), 1)
    return table - np.asarray(log_masses(target, values))[:, None]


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
