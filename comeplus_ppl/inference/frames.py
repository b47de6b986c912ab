"""Vectors in a frame, whose columns have names."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def column_names(X: Any) -> list[str] | None:
    """The names of the columns of a pandas, Polars or Arrow table, if they tell them apart."""
    given = getattr(X, "column_names", None) or list(getattr(X, "columns", ()))
    names = list(map(str, given))
    return names if given != list(range(len(given))) and len(set(names)) == len(names) else None


def in_fitted_order(X: Any, fitted: Sequence[str] | None) -> Any:
    """A table's columns in the order of the fit. Without names on both sides, X as it is."""
    names = column_names(X)
    if names is None or fitted is None:
        return X
    if absent := [name for name in fitted if name not in names]:
        raise ValueError(
            f"X lacks the fit's columns {absent[:6]}; rename its columns, or pass an array in the "
            "fit's order"
        )
    keys = dict(zip(names, getattr(X, "column_names", None) or X.columns, strict=True))
    return np.column_stack([np.asarray(X[keys[name]]) for name in fitted])
