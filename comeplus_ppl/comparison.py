"""`compare`: several inference methods on one model and one data set."""

import html
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .api import TRUNCATION, fit, fit_mixture, graph_model_of
from .examine import is_graph
from .inference.cavi import CAVI
from .inference.data import as_vectors
from .inference.diagnostics import mixing
from .inference.driver import require_method, require_suitable
from .inference.gibbs import Gibbs
from .inference.limits import Unsuitable, require_seed, require_whole
from .inference.method import Method
from .inference.nuts import NUTS
from .inference.posterior import Posterior
from .inference.propagation import BeliefPropagation
from .inference.replicates import likelihoods_and_ratios
from .inference.svi import SVI
from .model.program import as_model, without_edges
from .node_data import points_of
from .reporting.arviz_versions import loo, pareto_k
from .reporting.export import POINTWISE, pointwise_rows
from .reporting.graph_export import pair_log_likelihoods, pairs_of
from .reporting.results import Result, posterior_of
from .results import Fit
from .threads import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = {
    "seconds": "{:.1f}",
    "converged": "{}",
    "K": "{}",
    "agreement": "{:.3f}",
    "elbo": "{:.1f}",
    "log_evidence": "{:.1f}",
    "loo": "{:.1f}",
    "loo_se": "{:.1f}",
    "loo_unreliable": "{:.0%}",
    "r_hat": "{:.3f}",
    "ess": "{:.0f}",
    "k_hat": "{:.2f}",
}

SVI_EDGES = 10_000
"""On a larger graph, SVI takes many minutes, and runs only if it is asked for."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`.

    Attributes:
        table: A row for each method or model. A figure that does not apply to a method is NaN.
        posteriors: Each method's `Posterior`, under its row's name.
        agreement: The adjusted mutual information between each two partitions. The table's column
            is the first method's row of it.
        left_out: Why each of the other methods was not run.
        fits: On a graph, each row's whole `Fit`.
    """

    table: pd.DataFrame
    posteriors: dict[str, Posterior]
    agreement: pd.DataFrame
    left_out: dict[str, str]
    fits: dict[str, Fit] = field(default_factory=dict)

    def plot(self) -> "Figure":
        """Each variational method's bound against time, in the run that it kept."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.add_subplot(xlabel="seconds, compilation included", ylabel="bound (nats)")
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


@one_blas_thread()
def compare(
    X: Any,
    methods: Sequence[Method] | None = None,
    model: Any = None,
    truncation: int | None = None,
    seed: int = 0,
    init: Any = None,
    progress: bool = True,
    *,
    models: Mapping[str, Any] | None = None,
) -> Comparison:
    """Fit by several methods or models, and tabulate their time, fit, agreement and diagnostics.

    Args:
        X: Vectors, a `Posterior`, a graph or its `Fit`. A result gives its data and the default
            ``model``. On a graph, all rows share one embedding, and each infers its own labels.
        methods: By default all that can handle the model and the size; or, with ``models``, each
            model's default.
        models: Named models, in place of one ``model``.

    The other arguments are those of `fit_mixture`.
    """
    from sklearn.metrics import adjusted_mutual_info_score

    require_seed(seed)
    if models is not None and (model is not None or not isinstance(models, Mapping) or not models):
        raise ValueError('give either model=, or models={"a name": a_model, ...}')
    if is_graph(X):
        X = fit(X, seed=seed, progress=progress)
    if isinstance(X, Fit) and X.posterior.adjacency is None:  # the mixture decided alone
        X = X.posterior
    on_graph = isinstance(X, Fit)
    usual: list[Method] = (
        [BeliefPropagation(), CAVI(), SVI(), Gibbs()]
        if on_graph
        else [CAVI(), SVI(), Gibbs(), NUTS()]
    )
    chosen: dict[str, Any] = (
        {"": None} if models and methods is None else _named(usual if methods is None else methods)
    )
    prepare = partial(_on_graph if on_graph else _on_vectors, X, truncation, seed, init, progress)
    runs, left_out = {}, {}
    for model_name, each in (models or {"": model}).items():
        for method_name, method in chosen.items():
            name = ", ".join(filter(None, (str(model_name), method_name)))
            try:
                if (
                    methods is None
                    and on_graph
                    and isinstance(method, SVI)
                    and X.graph.n_edges > SVI_EDGES
                ):
                    raise Unsuitable(
                        f"SVI is slow above {SVI_EDGES:,} edges; name it in methods= to run it"
                    )
                runs[name] = prepare(each, method)
            except ValueError as refusal:
                if methods is not None or models:
                    raise Unsuitable(str(refusal)) from None
                left_out[name] = str(refusal)
    results, rows = {}, {}
    for name, run in runs.items():
        began = time.perf_counter()
        try:
            results[name] = run()
        except Unsuitable as refusal:  # the truncation grew
            left_out[name] = str(refusal)
            continue
        rows[name] = {"seconds": time.perf_counter() - began} | _figures(results[name], seed)
    if not results:
        raise Unsuitable(*left_out.values())
    partitions = pd.DataFrame({name: found.labels for name, found in results.items()})
    agreement = partitions.corr(
        lambda a, b: adjusted_mutual_info_score(a.astype(int), b.astype(int))
    )
    table = pd.DataFrame.from_dict(rows, "index").assign(agreement=agreement.iloc[0])
    table = table.reindex(columns=list(FORMATS)).rename_axis("model" if models else "method")
    posteriors = {name: posterior_of(found) for name, found in results.items()}
    fits = {name: found for name, found in results.items() if isinstance(found, Fit)}
    return Comparison(table, posteriors, agreement, left_out, fits)


def _on_vectors(
    X: Any, truncation: int | None, seed: int, init: Any, progress: bool, model: Any, method: Any
) -> Callable[[], Result]:
    """A fit that is ready to run. A method that would refuse does so now."""
    nodes, truncation = None, TRUNCATION if truncation is None else truncation
    if isinstance(X, Posterior):
        X, nodes, model = X.vectors, X.ids, X.model if model is None else model
    vectors, model = as_vectors(points_of(X)[0]), without_edges(as_model(model))
    if method is not None:
        require_suitable(method, model, vectors, vectors.shape, truncation)
    return partial(fit_mixture, X, method, model, truncation, seed, init, nodes, progress)


def _on_graph(
    X: Fit, truncation: int | None, seed: int, init: Any, progress: bool, model: Any, method: Any
) -> Callable[[], Result]:
    """The same, from a fit's embedding."""
    detector = X.detector(method=method, seed=seed, progress=progress, largest=truncation)
    if model is not None:
        detector = replace(detector, model=graph_model_of(X.graph, model, X.settings))
    if truncation is not None:
        require_whole(truncation=truncation)
    if init is not None:
        init = np.asarray(init if np.ndim(init) == 1 else init.argmax(axis=1))
        if len(init) == len(X.posterior.labels):
            init = X.extended(np.unique(init, return_inverse=True)[1])
        if len(init) != len(X.nodes):
            raise ValueError(f"init has {len(init)} rows for {len(X.nodes)} nodes; give one each")
    detector.check()
    points = X.embeddings @ X.axes
    return lambda: Fit.of(detector, X.embeddings, X.axes, detector.detect(points, start=init))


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


def _figures(result: Result, seed: int) -> dict[str, Any]:
    posterior, ratios = posterior_of(result), None
    found = posterior.inference
    if posterior.adjacency is None:
        rows = pointwise_rows(posterior)
        count = min(POINTWISE // len(rows), 1000 if len(found.elbo) else POINTWISE)
        table, ratios = likelihoods_and_ratios(posterior, rows, count, seed)
        scale = len(posterior.vectors) / len(rows)
    else:
        table, scale = pair_log_likelihoods(posterior, pairs_of(result), 200, seed), 1.0
    score = loo(table, 0.0 if ratios is None else ratios)
    figures = {
        "converged": posterior.converged,
        "K": result.n_communities,
        "log_evidence": found.log_evidence,
        "loo": score.elpd * scale,
        "loo_se": score.se * scale,
        "loo_unreliable": score.unreliable,
    }
    if len(found.elbo) and posterior.objective == "ELBO":
        figures["elbo"] = found.elbo[-1]
    if ratios is not None:
        figures["k_hat"] = pareto_k(ratios)
    return figures | (
        mixing(found)._asdict() if "total_log_likelihood" in found.sample_stats else {}
    )
