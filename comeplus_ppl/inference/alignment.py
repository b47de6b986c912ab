"""Undo label switching, so that a component means the same thing in every draw and chain."""

from dataclasses import replace

import numpy as np
from numpyro import distributions as dist
from scipy.optimize import linear_sum_assignment

from ..model.model import Model
from .draws import Draws
from .target import Target

PASSES = 3


def best_orders(assignments: np.ndarray, pivot: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """For each draw of the assignments (S, n), the component to put in each place: (S, K).

    Each draw is matched to the ``pivot`` labels, which are then replaced by each point's most
    frequent label: the iterative ECR algorithm of Papastamoulis and Iliopoulos. Only components of
    one kind trade places.
    """
    size, points = len(kinds), np.arange(len(pivot))
    # Ties leave a component where it is.
    bonus = np.where(kinds[:, None] == kinds, np.eye(size) / (2 * size), -np.inf)
    orders = np.empty((len(assignments), size), int)
    for _ in range(PASSES):
        votes = np.zeros((len(pivot), size), np.int32)
        for order, labels in zip(orders, assignments, strict=True):
            overlap = np.bincount(pivot * size + labels, minlength=size**2).reshape(size, size)
            order[:] = linear_sum_assignment(overlap + bonus, maximize=True)[1]
            votes[points, order.argsort()[labels]] += 1
        pivot = votes.argmax(1)
    return orders


def relabel(target: Target, sites: Draws, orders: np.ndarray) -> Draws:
    """Draws (S, ...) of the sites that give the same mixtures, with components in ``orders``."""
    moved = dict(sites)
    for name, axis in component_axes(target).items():
        if _is_sticks(target, name):
            moved[name] = _rebreak(sites[name], orders)
        elif sites[name].shape[axis + 1] == target.truncation:
            shape = [len(orders), *(1,) * axis, -1, *(1,) * (sites[name].ndim - axis - 2)]
            moved[name] = np.take_along_axis(sites[name], orders.reshape(shape), axis + 1)
    return moved


def component_axes(target: Target) -> dict[str, int]:
    """The axis of each site that grows with the truncation."""
    larger = replace(target, truncation=target.truncation + 1).sites
    grown = {name: np.not_equal(s.shape, larger[name].shape) for name, s in target.sites.items()}
    if not any(axes.any() for axes in grown.values()):  # a function with its K written into it
        grown = {name: np.equal(s.shape[:1], target.truncation) for name, s in target.sites.items()}
    return {name: int(axes.argmax()) for name, axes in grown.items() if axes.any()}


def _is_sticks(target: Target, name: str) -> bool:
    site, model = target.sites[name], target.model
    blocks = model.likelihoods if isinstance(model, Model) else ()
    elsewhere = any(name in block.factors(1) for block in blocks)
    return site.family is dist.Beta and len(site.shape) == 1 and not elsewhere


def _rebreak(sticks: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """The sticks that break off the same weights in another order.

    What is left at the end is the last component if there are K − 1 sticks, and stays last if K.
    """
    tiny, almost_one = np.finfo(float).tiny, np.nextafter(1, 0)
    sticks = sticks.clip(tiny, almost_one)
    logs = np.pad(np.log(sticks), ((0, 0), (0, 1)))
    logs[:, 1:] += np.log1p(-sticks).cumsum(1)
    logs[:, : orders.shape[1]] = np.take_along_axis(logs, orders, 1)
    remaining = np.logaddexp.accumulate(logs[:, ::-1], 1)[:, ::-1]
    return np.exp(logs - remaining)[:, :-1].clip(tiny, almost_one)
