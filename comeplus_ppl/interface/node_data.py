"""From users' labels and attributes to blocks whose rows follow the nodes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..graphs.attributes import Attributes, read_attributes, typed
from ..graphs.labels import Labels, read_labels
from ..graphs.matching import match_ids
from ..graphs.node_tables import NodeTable
from ..graphs.objects import is_instance
from ..mixture.blocks import Observation
from ..mixture.model import Model
from ..mixture.observations import Categorical, Continuous, KnownLabels


def attributes(table: Any) -> tuple[Observation, ...]:
    """Blocks for a table with a row for each point: a DataFrame, a dict of columns or an array.

    Columns are told apart as by `read_attributes`. The blocks keep a DataFrame's index.
    """
    import pandas as pd

    frame = pd.DataFrame(table)
    names, rows = list(map(str, frame.columns)), np.arange(len(frame))
    cells = [column.to_numpy(object, na_value=None).tolist() for _, column in frame.items()]
    blocks = _blocks(
        typed(NodeTable("attributes", list(frame.index), rows, names, cells), len(rows))
    )
    if isinstance(table, pd.DataFrame | pd.Series):
        return tuple(b.replace(values=pd.DataFrame(b.values, frame.index)) for b in blocks)
    return blocks


def with_node_data(model: Any, nodes: Sequence[Hashable], labels: Any, attributes: Any) -> Any:
    """The model with blocks for known labels and attributes, and a row in each for every node."""
    added: list[Observation] = []
    if labels is not None:
        codes, names = labels if isinstance(labels, Labels) else read_labels(labels, nodes)
        added.append(KnownLabels(_with_nan(codes), levels=len(names), names=tuple(map(str, names))))
    if attributes is not None:
        is_read = isinstance(attributes, Attributes)
        added += _blocks(attributes if is_read else read_attributes(attributes, nodes))
    if not isinstance(model, Model):
        if added:
            raise ValueError("labels and attributes need a cp.Model, not a plain NumPyro function")
        return model
    own = (block.replace(values=_by_node(block, nodes)) for block in model.observations)
    return model.replace(observations=(*own, *added))


def encoded(model: Any, n_nodes: int) -> Any:
    """The model with its observations as numbers, checked to have a row for each node."""
    if isinstance(model, Model):
        blocks = tuple(block.scaled_to(block.values) for block in model.observations)
        model = model.replace(observations=blocks)
        model.rows(np.empty(n_nodes))
    return model


def _blocks(table: Attributes) -> tuple[Observation, ...]:
    """Columns of one kind and number of levels share a block."""
    counts = np.array(list(map(len, table.categories)))
    blocks = tuple(
        Categorical(
            _with_nan(table.categorical[:, counts == levels]),
            f"categories_of_{levels}",
            levels=levels,
        )
        for levels in dict.fromkeys(counts.tolist())
    )
    return (*blocks, Continuous(table.continuous)) if table.continuous_names else blocks


def _with_nan(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, np.nan, codes)


def _by_node(block: Observation, nodes: Sequence[Hashable]) -> Any:
    """Values that are keyed by id, in the order of the nodes; any others as they are."""
    values = block.values
    if isinstance(values, Mapping):
        ids, rows = list(values), np.array(list(values.values()), object)
    elif is_instance(values, "pandas", "Series") or is_instance(values, "pandas", "DataFrame"):
        ids, rows = (
            list(values.index),
            values.astype(object).where(values.notna(), np.nan).to_numpy(),
        )
    else:
        return values
    positions = match_ids(ids, nodes)
    found = positions >= 0
    if not found.any() or len(set(ids)) < len(ids):
        raise ValueError(
            f"{block.name} is keyed by {ids[:3]} and so on; key it by the nodes, such as "
            f"{list(nodes[:3])}, each at most once, or give an array in their order"
        )
    ordered = np.full((len(nodes), *rows.shape[1:]), np.nan, object)
    ordered[positions[found]] = rows[found]
    try:
        return ordered if isinstance(block, KnownLabels | Categorical) else ordered.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{block.name} must hold numbers ({error})") from None
