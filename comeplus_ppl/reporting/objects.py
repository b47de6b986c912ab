"""Results written back to the objects that users hold: networkx, igraph, AnnData and pandas."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..graphs.readers.matching import match_ids
from ..graphs.readers.objects import vertex_name
from ..graphs.readers.tables import is_instance
from ..sparse_rows import row_max


def embedding_frame(result: Any) -> Any:
    """A result's embeddings as a DataFrame with a row for each node, by id."""
    import pandas as pd

    index = pd.Index(result.nodes, name="node", tupleize_cols=False)
    return pd.DataFrame(result.embeddings, index, copy=True)


def annotate(result: Any, target: Any, key: str | None = None) -> None:
    """Set each node's community and its probability on a graph or in ``obs``, matching by id.

    Nodes that the result lacks are left without a value.
    """
    labels, confidence = result.labels, row_max(result.sparse_memberships)
    if is_instance(target, "anndata", "AnnData"):
        _annotate_cells(result, target, key or "comeplus")
        return
    names = (key, f"{key}_confidence") if key else ("community", "confidence")
    columns = dict(zip(names, (labels.tolist(), confidence.tolist()), strict=True))
    if is_instance(target, "networkx", "Graph"):
        for node, row in zip(target, _rows(list(target), result), strict=True):
            if row >= 0:
                target.nodes[node].update({name: values[row] for name, values in columns.items()})
    elif is_instance(target, "igraph", "Graph"):
        ids = [vertex_name(vertex.attributes()) for vertex in target.vs]
        is_named = len(set(ids) - {None, ""}) == len(ids)
        rows = _rows(ids if is_named else range(len(ids)), result)
        for name, values in columns.items():
            target.vs[name] = [values[row] if row >= 0 else None for row in rows]
    else:
        raise ValueError(
            f"cannot annotate a {type(target).__name__}; pass a networkx or igraph graph or an "
            "AnnData, or use to_frame()"
        )


def _annotate_cells(result: Any, data: Any, key: str) -> None:
    """As scanpy does: categories that are strings in numeric order, and ``X_`` in ``obsm``."""
    import pandas as pd

    is_by_position = list(result.nodes) == list(range(data.n_obs))  # a fit of obsm or obsp itself
    rows = np.arange(data.n_obs) if is_by_position else _rows(data.obs_names.tolist(), result)
    categories = list(map(str, range(result.labels.max() + 1)))
    data.obs[key] = pd.Categorical.from_codes(
        np.where(rows < 0, -1, result.labels[rows]), categories
    )
    data.obs[f"{key}_confidence"] = np.where(
        rows < 0, np.nan, row_max(result.sparse_memberships)[rows]
    )
    data.uns.pop(f"{key}_colors", None)  # those of an earlier set of categories
    if hasattr(result, "embeddings"):
        data.obsm[f"X_{key}"] = np.where(rows[:, None] < 0, np.nan, result.embeddings[rows])


def _rows(ids: Sequence[Hashable], result: Any) -> np.ndarray:
    rows = match_ids(ids, result.nodes)
    if not (rows >= 0).any():
        raise ValueError(
            f"none of the target's nodes, such as {list(ids[:3])}, is among the fit's, such as "
            f"{list(result.nodes[:3])}; pass the object that was fitted"
        )
    return rows
