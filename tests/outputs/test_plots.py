import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist, pdist

from comeplus_ppl import plots
from comeplus_ppl.reporting import packing
from comeplus_ppl.reporting.charts import weights_chart
from comeplus_ppl.reporting.maps import embedding_map, graph_map
from comeplus_ppl.reporting.report import write_report


def xy(points):
    return np.column_stack([points.real, points.imag])


def drawn(plot, result):
    ax = plot(result, Figure((4, 4), layout="constrained").subplots())
    ax.figure.savefig(io.BytesIO(), dpi=40)
    return ax


def test_ellipses_hold_nine_tenths_of_a_gaussian(given):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5000, 2)) @ [[3, 1], [0, 0.5]]
    found = embedding_map(given(vectors, np.zeros(5000, int)))
    np.testing.assert_allclose(xy(found.points), vectors, atol=1e-9)
    major, minor, angle = found.ellipses[0]
    turned = (found.points - found.centres[0]) * np.exp(-1j * angle)
    inside = np.hypot(turned.real / major, turned.imag / minor) < 1
    assert inside.mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("count", [2, 3, 20, 200, 450])
def test_the_view_separates_communities(given, count):
    rng = np.random.default_rng(count)
    labels = np.repeat(np.arange(count), 20)
    vectors = rng.normal(size=(count, 32))[labels] + 0.3 * rng.normal(size=(len(labels), 32))
    found = embedding_map(given(vectors, labels))
    assert np.mean(cdist(xy(found.points), xy(found.centres)).argmin(axis=1) == labels) > 0.95
    assert found.caption.startswith("A linear view") == (count <= 3)


@pytest.mark.parametrize(
    ("vectors", "labels"),
    [
        (np.zeros((1, 5)), [0]),
        (np.ones((6, 3)), [0, 0, 0, 0, 0, 0]),
        (np.arange(4.0)[:, None], [0, 0, 1, 1]),
        (np.eye(30), range(30)),
        (np.zeros((30, 4)), range(30)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_vectors_have_a_finite_view(given, tmp_path, vectors, labels):
    result = given(vectors, np.array(labels))
    assert np.isfinite(embedding_map(result).points).all()
    write_report(result, tmp_path / "report.html")
    assert "NaN" not in (tmp_path / "report.html").read_text("utf-8")


def test_discs_and_rings_leave_every_node_room():
    rng = np.random.default_rng(0)
    sizes = np.sort(rng.zipf(1.7, 300).clip(max=200))[::-1]
    groups = np.repeat(np.arange(len(sizes)), sizes)
    ranks = np.concatenate([rng.permutation(size) for size in sizes])
    offsets = packing.in_discs(groups, ranks, np.exp(1j * rng.uniform(0, 7, len(groups))))
    points = packing.in_rings(packing.disc_radii(sizes), 5)[groups] + offsets
    assert pdist(xy(points)).min() > 0.8
    assert np.abs(points).min() > 5


def test_the_graph_layout_keeps_neighbours_close_and_nodes_apart(fit):
    found = graph_map(fit)
    assert len(found.edges) == fit.graph.n_edges
    assert fit.graph.adjacency[*found.edges.T].all()
    distances = pdist(xy(found.points))
    assert np.abs(np.diff(found.points[found.edges])).mean() < 0.6 * distances.mean()
    assert distances.min() > 2 * found.dot


def test_weight_intervals_match_draws_from_the_posterior(posterior):
    (series,) = weights_chart(posterior).series
    np.testing.assert_allclose(series.y, posterior.weights, atol=0.01)
    np.testing.assert_allclose(series.bounds, posterior.interval("weights"), atol=0.012)


def test_the_graph_is_paler_where_it_is_unsure(awkward):
    ax = drawn(plots.graph, awkward)
    unsure = awkward.confidence.argmin()
    sure = np.where(awkward.labels == awkward.labels[unsure], awkward.confidence, 0).argmax()
    colours = ax.collections[1].get_facecolors()
    assert colours[unsure].sum() > colours[sure].sum() + 0.1
    assert len({tuple(colour) for colour in ax.collections[1].get_edgecolors()}) == 4


def test_each_plot_shows_the_results_numbers(fit, posterior):
    dots, ellipses = drawn(plots.embedding, fit).collections
    assert (len(dots.get_offsets()), len(ellipses.get_offsets())) == (38, 3)
    assert len(drawn(plots.weights, fit).collections[0].get_segments()) == 3
    modularity = drawn(plots.ladder, fit).lines[0].get_ydata()
    assert list(modularity[::-1]) == [rung.modularity for rung in fit.ladder.rungs]
    np.testing.assert_array_equal(drawn(plots.elbo, posterior).lines[0].get_ydata(), posterior.elbo)


def test_plots_say_what_they_lack(posterior):
    inference = replace(posterior.inference, elbo=np.zeros(0))
    sampled = replace(posterior, method="Gibbs", inference=inference)
    assert "Gibbs is a sampler" in drawn(plots.elbo, sampled).texts[0].get_text()
    with pytest.raises(ValueError, match=r"needs the result of cp\.fit"):
        plots.graph(posterior)
