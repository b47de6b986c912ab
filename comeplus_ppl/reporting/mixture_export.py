"""A mixture's posterior as ArviZ's groups: its parameters, its points, and new ones."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import xarray as xr

from ..inference.alignment import component_axes
from ..inference.data import Data
from ..inference.draws import STORED, affordable, log_likelihoods, log_masses
from ..inference.method import Draws
from ..inference.posterior import Posterior
from ..inference.questions import component_sizes
from ..inference.replicates import batches, new_vectors, prior_draws
from ..inference.target import Target
from .arviz_versions import SAMPLE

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


def draws_for(posterior: Posterior, asked: int | None, points: int) -> int:
    """The most draws to export, if the log likelihood has so many ``points``."""
    is_sampled = posterior.inference.samples or posterior.inference.partitions is not None
    wanted = asked or (POINTWISE if is_sampled else VARIATIONAL_DRAWS)
    return min(wanted, max(POINTWISE // points, FEWEST))


def pointwise_rows(posterior: Posterior) -> np.ndarray:
    """All the points, or a sample that is the same for every method."""
    return np.sort(np.random.default_rng(0).permutation(len(posterior.vectors))[:NODES])


def groups(
    posterior: Posterior, rows: np.ndarray, count: int, names: Sequence[str] | None, seed: int
) -> dict[str, xr.Dataset]:
    """The ``parameters``, and the pointwise groups for some rows, from about ``count`` draws."""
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


def parameters(
    posterior: Posterior, shape: tuple[int, ...], names: Sequence[str] | None, seed: int
) -> xr.Dataset:
    """The parameters alone, in draws of a given (chain, draw) shape. Too few are repeated."""
    count = shape[0] * shape[1]
    drawn = [_light(posterior, batch, count, names) for batch in batches(posterior, count, seed)]
    return _variables(posterior.target, _stacked(drawn, shape), posterior.components)


def prior(posterior: Posterior, seed: int) -> xr.Dataset:
    """The same variables under the prior, for as many components as there are communities."""
    found = prior_draws(posterior, affordable(posterior.target, 4 * PRIOR_DRAWS) // 4, seed)
    sizes = np.random.default_rng(seed).multinomial(len(posterior.vectors), found["weights"])
    found |= {"sizes": sizes, "spreads": _spreads(found["covariances"])}
    return _variables(posterior.target, found, range(posterior.n_communities))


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
    return {name: np.resize(values, shape + values.shape[1:]) for name, values in whole.items()}


def _variables(target: Target, samples: Draws, components: Any) -> xr.Dataset:
    """The summaries and then the model's own sites, for the given components."""
    if "sizes" in samples:
        samples = samples | {"n_communities": (samples["sizes"] > 0).sum(-1)}
    dims = {name: own for name, own in DIMS.items() if name in samples}
    axes = component_axes(target)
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


def _log_likelihood(target: Target, draws: Draws, data: Data) -> np.ndarray:
    values = {site: draws[site] for site in target.sites}
    table = np.concatenate(list(log_likelihoods(target, values, data)), 1)
    return table - np.asarray(log_masses(target, values))[:, None]
