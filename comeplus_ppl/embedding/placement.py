"""Where the embedding's arrays live when there are several devices.

Each device walks and differentiates its share of a batch. All then exchange those gradients and
apply them to their own copy of the vectors.
"""

from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from ..inference.devices import AXIS, mesh


def on_all(arrays: Any) -> Any:
    """Give every device a whole copy of host arrays, which all processes hold alike."""
    return jax.tree.map(lambda array: _place(array, PartitionSpec()), arrays)


def by_walk(array: np.ndarray) -> jax.Array:
    """Deal out the last axis of a host array, which all processes hold alike."""
    return _place(array, PartitionSpec(*[None] * (array.ndim - 1), AXIS))


def _place(array: np.ndarray, spec: PartitionSpec) -> jax.Array:
    if jax.device_count() == 1:
        return jax.device_put(array)
    return jax.make_array_from_callback(array.shape, NamedSharding(mesh(), spec), array.__getitem__)


def exchanged(arrays: Any) -> Any:
    """Inside compiled code, gather each device's share on all of them."""
    if jax.device_count() == 1:
        return arrays
    return jax.lax.with_sharding_constraint(arrays, NamedSharding(mesh(), PartitionSpec()))


def agreed(array: np.ndarray) -> np.ndarray:
    """The first process's array. GPUs add in any order, so their copies drift by rounding."""
    if jax.process_count() == 1:
        return array
    from jax.experimental.multihost_utils import broadcast_one_to_all

    return np.array(broadcast_one_to_all(array))
