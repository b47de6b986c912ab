"""The devices that share the work, on one machine or, through ``jax.distributed``, on several."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ..threads import CORES
from .precision import in_float64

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


def total(function: Callable[[Any, Any, Any], Any], model: Any, q: Any, parts: Iterable) -> Any:
    """Σ ``function(model, q, part)`` over distributed parts, as NumPy arrays, in a fixed order.

    XLA keeps a loop of small operations on one core, so a lone CPU takes several parts at once.
    """

    @in_float64
    def run(part: Any) -> Any:
        return jax.device_get(_summed(function)(model, q, part))

    lone_cpu = jax.device_count() == 1 and jax.default_backend() == "cpu"
    remaining, sums = iter(parts), list[Any]()
    while batch := list(islice(remaining, CORES if lone_cpu else 1)):
        others = _pool().map(run, batch[1:])
        sums = [jax.tree.map(lambda *terms: sum(terms), *sums, run(batch[0]), *others)]
    return sums[0]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES)


@cache
def _summed(function: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Compile the function to run on each device's rows and add up the results."""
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
