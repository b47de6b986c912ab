"""`compare`: several inference methods on one model and one data set."""

import html
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .api import TRUNCATION, fit, fit_mixture
from .graphs.graph import Graph
from .graphs.tables import is_instance
from .inference.anchoring import anchored
from .inference.cavi import CAVI
from .inference.data import as_vectors
from .inference.diagnostics import mixing
from .inference.driver import require_method, require_suitable
from .inference.gibbs import Gibbs
from .inference.limits import Unsuitable
from .inference.method import Method
from .inference.nuts import NUTS
from .inference.replicates import log_importance_ratios
from .inference.svi import SVI
from .node_data import points_of
from .reporting.arviz_versions import loo, pareto_k
from .results import Fit, Posterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = {
    "seconds": "{:.1f}",
    "converged": "{}",
    "K": "{}",
    "agreement": "{:.3f}",
    "elbo": "{:.1f}",
    "loo": "{:.1f}",
    "loo_se": "{:.1f}",
    "loo_unreliable": "{:.0%}",
    "r_hat": "{:.3f}",
    "ess": "{:.0f}",
    "k_hat": "{:.2f}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`.

    Attributes:
        table: A row for each method. A figure that does not apply to a method is NaN.
        posteriors: Each method's `Posterior`, under its row's name.
        agreement: The adjusted mutual information between each two partitions. The table's column
            is the first method's row of it.
        left_out: Why each of the other methods was not run.
    """

    table: pd.DataFrame
    posteriors: dict[str, Posterior]
    agreement: pd.DataFrame
    left_out: dict[str, str]

    def plot(self) -> "Figure":
        """Each variational method's ELBO against time."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.add_subplot(xlabel="seconds, compilation included", ylabel="ELBO (nats)")
        axes.spines[["top", "right"]].set_visible(False)
        traced = {name: found for name, found in self.posteriors.items() if len(found.elbo)}
        for name, found in traced.items():
            label = f"{name}: {found.elbo[-1]:,.1f}"
            axes.plot(found.times, found.elbo, "o-", markevery=[len(found.elbo) - 1], label=label)
        if traced:
            axes.set_xlim(left=0)
            low, high = axes.get_ylim()  # equal bounds would show only their rounding
            axes.set_ylim(min(low, high - 1), max(high, low + 1))
            axes.ticklabel_format(axis="y", style="plain", useOffset=False)
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        else:
            axes.text(0.5, 0.5, "Samplers have no ELBO", ha="center", transform=axes.transAxes)
        return figure

    def _shown(self) -> pd.DataFrame:
        columns = {
            name: ["" if pd.isna(value) else form.format(value) for value in self.table[name]]
            for name, form in FORMATS.items()
            if self.table[name].notna().any()
        }
        return pd.DataFrame(columns, self.table.index.rename(None))

    def _notes(self) -> list[str]:
        return [f"Left out: {reason}" for reason in self.left_out.values()]

    def __repr__(self) -> str:
        return "\n".join([self._shown().to_string(), *self._notes()])

    def _repr_html_(self) -> str:
        notes = (f"<p>{html.escape(note)}</p>" for note in self._notes())
        return "\n".join([self._shown().to_html(), *notes])


def compare(
    X: Any,
    methods: Sequence[Method] | None = None,
    model: Any = None,
    truncation: int | None = None,
    seed: int = 0,
    init: Any = None,
    progress: bool = True,
) -> Comparison:
    """Fit one model by several methods, and tabulate their time, fit, agreement and diagnostics.

    Args:
        X: A matrix of vectors, a `Posterior`, a graph's `Fit`, or a graph to fit first: a `Graph`,
            a networkx graph or a path. A result gives its vectors and the default ``model``. A fit
            also gives its K and labels, which are held unless ``init`` is given.
        methods: By default all four, less those that cannot handle the model or the size.

    The other arguments are those of `fit_mixture`.
    """
    from sklearn.metrics import adjusted_mutual_info_score

    options = {"model": model, "truncation": truncation, "init": init}
    options = {name: value for name, value in options.items() if value is not None}
    chosen = _named([CAVI(), SVI(), Gibbs(), NUTS()] if methods is None else methods)
    if isinstance(X, Graph | str | os.PathLike) or any(
        is_instance(X, library, "Graph") for library in ("networkx", "igraph")
    ):
        X = fit(X, seed=seed, model=options.pop("model", None), progress=progress)
    if isinstance(X, Posterior):
        X, options = X.vectors, {"model": X.model, "nodes": X.ids} | options
    elif isinstance(X, Fit):
        fitted = X.posterior
        # The graph has settled K.
        chosen |= {n: replace(m, moves=False) for n, m in chosen.items() if isinstance(m, CAVI)}
        own = {"model": fitted.model, "truncation": fitted.n_communities, "init": fitted.labels}
        X, options = fitted.vectors, own | options | {"nodes": fitted.nodes}
        if init is None:
            options["model"] = anchored(options["model"], fitted.sparse_memberships)
    vectors, left_out = as_vectors(points_of(X)[0]), {}
    for name, method in chosen.items():
        if reason := _objection(method, vectors, options):
            if methods is not None:
                raise Unsuitable(reason)
            left_out[name] = reason
    posteriors, rows = {}, {}
    for name in (name for name in chosen if name not in left_out):
        began = time.perf_counter()
        try:
            found = fit_mixture(X, chosen[name], seed=seed, progress=progress, **options)
        except Unsuitable as refusal:  # the truncation grew
            left_out[name] = str(refusal)
            continue
        posteriors[name] = found
        rows[name] = {"seconds": time.perf_counter() - began} | _figures(found, seed)
    if not posteriors:
        raise Unsuitable(*left_out.values())
    partitions = pd.DataFrame({name: found.labels for name, found in posteriors.items()})
    agreement = partitions.corr(
        lambda a, b: adjusted_mutual_info_score(a.astype(int), b.astype(int))
    )
    table = pd.DataFrame.from_dict(rows, "index").assign(agreement=agreement.iloc[0])
    table = table.reindex(columns=list(FORMATS)).rename_axis("method")
    return Comparison(table, posteriors, agreement, left_out)


def _named(methods: Sequence[Method]) -> dict[str, Method]:
    """Each method under the name of its class, numbered if it comes more than once."""
    if not isinstance(methods, Sequence) or not methods:
        raise ValueError(f"methods is {methods!r}; give a list such as [cp.CAVI(), cp.Gibbs()]")
    for method in methods:
        require_method(method)
    kinds = [type(method).__name__ for method in methods]
    return {
        f"{kind} {kinds[: i + 1].count(kind)}" if kinds.count(kind) > 1 else kind: method
        for i, (kind, method) in enumerate(zip(kinds, methods, strict=True))
    }


def _objection(method: Method, vectors: np.ndarray, options: dict[str, Any]) -> str | None:
    """Why a method would refuse, found before any method has run."""
    truncation = options.get("truncation", TRUNCATION)
    try:
        require_suitable(method, options.get("model"), vectors, vectors.shape, truncation)
    except ValueError as refusal:
        return str(refusal)
    return None


def _figures(posterior: Posterior, seed: int) -> dict[str, Any]:
    exported = posterior.to_arviz(seed=seed)
    score = loo(exported)
    scale = len(posterior.vectors) / exported["log_likelihood"].sizes["node"]
    figures = {
        "converged": posterior.converged,
        "K": posterior.n_communities,
        "loo": score.elpd * scale,
        "loo_se": score.se * scale,
        "loo_unreliable": score.unreliable,
    }
    if len(posterior.elbo):
        ratios = log_importance_ratios(posterior, seed=seed)
        return figures | {"elbo": posterior.elbo[-1], "k_hat": pareto_k(ratios)}
    return figures | mixing(posterior.inference)._asdict()
