"""The report's plots, in matplotlib. Each takes a fit and optional axes, and returns the axes.

`embedding`, `weights` and `elbo` also take the `Posterior` of a mixture.
"""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from .reporting.charts import Chart, elbo_chart, ladder_chart, weights_chart
from .reporting.maps import Map, colours_of, embedding_map, graph_map, strength
from .reporting.results import Result
from .results import Fit
from .sparse_rows import row_max

__all__ = ["elbo", "embedding", "graph", "ladder", "weights"]

MOST_NAMES = 150
MOST_NUMBERS = 30
INK, SOFT = "#1c2330", "#5d6675"


def embedding(result: Result, ax: Axes | None = None) -> Axes:
    """The embedding in two dimensions, with each community's ellipse."""
    return _draw_map(embedding_map(result), result, ax)


def graph(fit: Fit, ax: Axes | None = None) -> Axes:
    """The graph, coloured by community and paler where that is unsure."""
    return _draw_map(graph_map(_graph_fit(fit)), fit, ax)


def weights(result: Result, ax: Axes | None = None) -> Axes:
    """Each community's weight, with a 90% interval."""
    return _draw_chart(weights_chart(result), ax)


def ladder(fit: Fit, ax: Axes | None = None) -> Axes:
    """The modularity and leak of the partitions from coarse to fine."""
    return _draw_chart(ladder_chart(_graph_fit(fit)), ax)


def elbo(result: Result, ax: Axes | None = None) -> Axes:
    """The ELBO after each step."""
    return _draw_chart(elbo_chart(result), ax)


def _graph_fit(fit: Fit) -> Fit:
    if not isinstance(fit, Fit):
        raise ValueError(f"this plot needs the result of cp.fit, not a {type(fit).__name__}")
    return fit


def _framed(drawn: Map | Chart, ax: Axes | None, height: float) -> Axes:
    """Axes with the title above and the caption below."""
    ax = ax or plt.subplots(figsize=(7, height), layout="constrained")[1]
    ax.set_title(drawn.title, loc="left", fontweight="bold", color=INK)
    caption = textwrap.fill(drawn.caption, max(20, int(18 * ax.bbox.width / ax.figure.dpi)))
    below = {"xytext": (0, -6), "textcoords": "offset points", "va": "top"}
    anchor = ("axes fraction", ax.xaxis.label)
    ax.annotate(caption, (0, 0), xycoords=anchor, fontsize=8, color=SOFT, **below)  # type: ignore[arg-type]
    return ax


def _draw_map(drawn: Map, result: Result, ax: Axes | None) -> Axes:
    ax, colours = _framed(drawn, ax, 7), to_rgba_array(colours_of(result))
    points, centres, (low, high) = _xy(drawn.points), _xy(drawn.centres), drawn.corners()
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.update_datalim(_xy(np.array([low, high])))
    ax.set_aspect("equal", "datalim")

    is_large = len(points) > 5000
    if len(drawn.edges):
        lines = LineCollection(list(points[drawn.edges]), colors=SOFT, alpha=drawn.edge_opacity)
        ax.add_collection(lines).set(linewidth=0.5, zorder=0, rasterized=is_large)
    own = colours[result.labels[drawn.rows], :3]
    shades = 1 - strength(row_max(result.sparse_memberships))[drawn.rows, None] * (1 - own)
    scale = min(ax.bbox.size / _xy(high - low)) * 72 / ax.figure.dpi
    diameter = np.clip(2 * drawn.dot * scale, 0.5, 12)
    dots = ax.scatter(points[:, 0], points[:, 1], diameter**2, shades, rasterized=is_large)
    dots.set(edgecolor=own, linewidth=diameter / 12 if diameter > 4 else 0)
    if len(drawn.ellipses):
        (major, minor, angle), tints = drawn.ellipses.T, colours[: len(centres)]
        ellipses = EllipseCollection(2 * major, 2 * minor, np.degrees(angle), units="xy")
        ellipses.set(offsets=centres, offset_transform=ax.transData)
        ellipses.set(facecolor=tints * [1, 1, 1, 0.07], edgecolor=tints)
        ax.add_collection(ellipses, autolim=False).set(linewidth=np.minimum(major * scale / 16, 1))
    ax.autoscale_view()

    if len(drawn.edges) and len(points) <= MOST_NAMES:
        hubs = np.argsort(-np.bincount(drawn.edges.ravel(), minlength=len(points)), kind="stable")
        names = [str(result.nodes[row])[:24] for row in hubs]
        _label(ax, names, points[hubs] + [0, (diameter / 2 + 4) / scale], scale, "normal")
    elif len(centres) > 1:
        _label(ax, list(map(str, range(len(centres)))), centres[:MOST_NUMBERS], scale, "bold")
    return ax


def _label(ax: Axes, texts: list[str], places: np.ndarray, scale: float, weight: str) -> None:
    """Write the texts in turn, but for those that would cover an earlier one."""
    taken: list[tuple[float, float, float]] = []
    style = {"ha": "center", "va": "center", "fontsize": 7, "fontweight": weight, "color": INK}
    halo = [withStroke(linewidth=2, foreground="white")]
    for text, (x, y) in zip(texts, places, strict=False):
        half = (2.2 * len(text) + 1) / scale
        if all(abs(x - u) > half + other or abs(y - v) > 8 / scale for u, v, other in taken):
            taken.append((x, y, half))
            ax.text(x, y, text, style, parse_math=False, path_effects=halo)


def _draw_chart(chart: Chart, ax: Axes | None) -> Axes:
    ax = _framed(chart, ax, 4)
    if not chart.series:
        ax.set(xticks=[], yticks=[])
        return ax
    for name, x, y, colours, bounds in chart.series:
        if bounds is None:
            ax.plot(x, y, color=colours[0], marker="o", markersize=4 * (len(x) < 100), label=name)
        else:
            size = np.clip(250 / len(x), 2, 7)
            ax.vlines(x, bounds[0], bounds[1], colors=colours, linewidth=size / 3, alpha=0.7)
            ax.scatter(x, y, s=size**2, c=colours, linewidths=0)
            if not chart.log_y:
                ax.set_ylim(bottom=0)
    if chart.marked is not None:
        ax.axvline(chart.marked, color=INK, linestyle="--", linewidth=1)
    if chart.series[0].name:
        ax.legend(frameon=False)
    ax.set(xlabel=chart.x_label, ylabel=chart.y_label, yscale="log" if chart.log_y else "linear")
    if chart.log_x:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        first, last = ax.dataLim.intervalx
        ax.set_xlim(min(first - 0.5, ax.get_xlim()[0]), max(last + 0.5, ax.get_xlim()[1]))
    ax.grid(axis="y", color="#e9ebef")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _xy(positions: np.ndarray | complex) -> np.ndarray:
    return np.stack([np.real(positions), np.imag(positions)], axis=-1)
