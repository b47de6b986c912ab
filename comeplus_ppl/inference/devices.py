"""The devices that share the work, on one machine or, through ``jax.distributed``, on several."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def mesh() -> Mesh:
    """One axis over every device that JAX sees, those of other processes included."""
    return Mesh(np.array(jax.devices()), (AXIS,))


def distribute(read: Callable[[int], Any]) -> Any:
    """Join each device's arrays ``read(device)`` along their first axis, without moving them.

    A process reads only for its own devices.
    """
    if jax.device_count() == 1:
        return jax.device_put(read(0))
    sharding = NamedSharding(mesh(), PartitionSpec(AXIS))
    parts = [read(jax.devices().index(device)) for device in jax.local_devices()]
    return jax.tree.map(
        lambda *own: jax.make_array_from_process_local_data(sharding, np.concatenate(own)), *parts
    )


@cache
def summed(function: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Compile ``function(model, q, part)`` to run on each device's part and add up the results."""
    if jax.device_count() == 1:
        return jax.jit(function)
    whole, parts = PartitionSpec(), PartitionSpec(AXIS)
    return jax.jit(
        jax.shard_map(
            lambda *arguments: jax.lax.psum(function(*arguments), AXIS),
            mesh=mesh(),
            in_specs=(whole, whole, parts),
            out_specs=whole,
            check_vma=False,
        )
    )
