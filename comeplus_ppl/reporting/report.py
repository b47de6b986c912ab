"""report.html: one page that needs no network. Its own script draws the maps and charts."""

import base64
import json
import os
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ..files import replacing
from ..results import Fit
from ..sparse_rows import each_entry, row_argmax, row_max, with_data
from .charts import Chart, elbo_chart, ladder_chart, weights_chart
from .findings import headline, noun_for
from .maps import Map, colours_of, embedding_map, graph_map, strength
from .results import Result
from .summary import findings_html, table_html

LISTED = 1000
SCRIPTS = ("data.js", "map.js", "chart.js", "page.js")
GRID = 65534
"""Positions are stored as whole numbers up to this. One more means that a node is not shown."""


def write_report(result: Result, path: str | os.PathLike, title: str = "Communities") -> None:
    """Write the findings, the table and the plots as a page on which nodes can be looked up."""
    page = files(__package__) / "page"
    html = Template((page / "report.html").read_text("utf-8")).substitute(
        title=escape(title),
        headline=headline(result),
        noun=noun_for(result),
        findings=findings_html(result),
        table=table_html(result, LISTED),
        # Without "<", no name can end the script element.
        data=json.dumps(_data(result), default=lambda array: array.tolist()).replace(
            "<", r"\u003c"
        ),
        style=(page / "report.css").read_text("utf-8"),
        script="\n".join((page / name).read_text("utf-8") for name in SCRIPTS),
    )
    with replacing(path) as draft:
        draft.write_text(html, "utf-8", "backslashreplace")


def _data(result: Result) -> dict[str, Any]:
    memberships, labels = result.sparse_memberships, result.labels
    is_best = memberships.indices == each_entry(labels, memberships)
    others, confidence = with_data(memberships, memberships.data * ~is_best), row_max(memberships)
    maps, charts = [embedding_map(result)], [weights_chart(result), elbo_chart(result)]
    columns = {
        "labels": _packed(labels),
        "confidence": _packed(1000 * confidence),
        "runnersUp": _packed(row_argmax(others)),
        "runnerUpShares": _packed(1000 * row_max(others)),
        "strengths": _packed(255 * strength(confidence)),
    }
    if isinstance(result, Fit):
        maps.insert(0, graph_map(result))
        charts.insert(1, ladder_chart(result))
        columns["degrees"] = _packed(np.diff(result.graph.adjacency.indptr))
    return {
        "names": list(map(str, result.nodes)),
        "colours": colours_of(result),
        "columns": columns,
        "maps": [_map_data(each, len(labels)) for each in maps],
        "charts": [_chart_data(chart) for chart in charts],
    }


def _map_data(drawn: Map, n_nodes: int) -> dict[str, Any]:
    """The map on the grid, with y pointing down as on a canvas."""
    low, high = drawn.corners()
    size, top_left = high - low, complex(low.real, high.imag)
    scale = GRID / max(size.real, size.imag)
    places = np.full(n_nodes, (GRID + 1) * (1 + 1j))
    places[drawn.rows] = (drawn.points - top_left).conj() * scale
    centres = (drawn.centres - top_left).conj() * scale
    return {
        "title": drawn.title,
        "caption": drawn.caption,
        "x": _packed(places.real),
        "y": _packed(places.imag),
        "width": size.real * scale,
        "height": size.imag * scale,
        "dot": drawn.dot * scale,
        "centres": np.column_stack([centres.real, centres.imag]).round(),
        "ellipses": (drawn.ellipses * [scale, scale, -1]).round(3),
        "edgeOpacity": drawn.edge_opacity,
        "edges": _packed(drawn.rows[drawn.edges].ravel()),
    }


def _chart_data(chart: Chart) -> dict[str, Any]:
    return chart._asdict() | {"series": [series._asdict() for series in chart.series]}


def _packed(values: np.ndarray) -> tuple[int, str]:
    """Round to the narrowest unsigned integers; give their width and their bytes in base 64."""
    values = values.round()
    width = np.min_scalar_type(int(values.max(initial=0))).itemsize
    return width, base64.b64encode(values.astype(f"<u{width}").tobytes()).decode()
