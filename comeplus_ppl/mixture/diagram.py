"""A model's plate diagram, drawn from its NumPyro trace."""

from functools import partial
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from numpyro.infer.inspect import get_model_relations

from .model import Model
from .program import as_model

WIDTH, HEIGHT = 2.4, 1.5
"""Inches between the centres of sites."""


def render(model: Any = None, X: Any = None) -> Figure:
    """The plate diagram of a `Model` or a NumPyro function, with observed sites shaded.

    X is needed only by a function that cannot take two-dimensional vectors.
    """
    model = as_model(model)
    if X is None:
        count = max((len(block.values) for block in getattr(model, "observations", ())), default=9)
        X = np.random.default_rng(0).normal(size=(count, 2))
    model = model.scaled_to(np.asarray(X))
    definition, truncation = model.marginal, 3
    if isinstance(model, Model):
        definition, truncation = model.__call__, model.weights.size or truncation
    with jax.enable_x64(True):
        relations = get_model_relations(partial(definition, model.rows(np.asarray(X)), truncation))
    families = {name: kind for name, kind in relations["sample_dist"].items() if kind != "Unit"}
    plates = {name: plate for plate, names in relations["plate_sample"].items() for name in names}
    parents = {name: set(relations["sample_sample"][name]) & set(families) for name in families}

    # A row for each plate, in the order of the generative process, and the data at the bottom.
    rows: dict[tuple[bool, str], list[str]] = {}
    for name in sorted(families, key=lambda name: (name in relations["observed"], name in plates)):
        rows.setdefault((name in relations["observed"], plates.get(name, "")), []).append(name)
    return _draw(rows, families, parents)


def _draw(
    rows: dict[tuple[bool, str], list[str]], families: dict[str, str], parents: dict[str, set[str]]
) -> Figure:
    width = (max(map(len, rows.values())) + 0.3) * WIDTH
    figure = Figure(figsize=(width, len(rows) * HEIGHT))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2))
    axes.set_ylim((len(rows) - 0.5) * HEIGHT, -HEIGHT / 2)
    axes.set_axis_off()
    nodes, extents = {}, dict[str, list[tuple[float, float]]]()
    for level, ((observed, plate), names) in enumerate(rows.items()):
        for place, name in enumerate(names):
            at = ((place - (len(names) - 1) / 2) * WIDTH, level * HEIGHT)
            box = {"boxstyle": "round,pad=0.5", "facecolor": "0.85" if observed else "white"}
            label = name if observed else f"{name}\n~ {families[name]}"
            nodes[name] = axes.text(*at, label, ha="center", va="center", size=9, bbox=box)
            extents.setdefault(plate, []).append(at)
    extents.pop("", None)
    for plate, centres in extents.items():
        margin = np.array([0.5 * WIDTH, 0.38 * HEIGHT])
        low, high = np.min(centres, 0) - margin, np.max(centres, 0) + margin
        outline = FancyBboxPatch(low, *(high - low), "round,pad=0.02", fill=False, color="0.6")
        axes.add_patch(outline)
        axes.annotate(plate, high - 0.05, ha="right", va="bottom", size=8, color="0.4")
    figure.draw_without_rendering()  # places the boxes at which the arrows stop
    for name, sources in parents.items():
        for start, end in ((nodes[source], nodes[name]) for source in sorted(sources)):
            arrow = FancyArrowPatch(
                start.get_position(),
                end.get_position(),
                patchA=start.get_bbox_patch(),
                patchB=end.get_bbox_patch(),
                arrowstyle="-|>",
                mutation_scale=12,
                color="0.25",
            )
            axes.add_patch(arrow)
    return figure
