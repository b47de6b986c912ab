"""The devices that share the work."""

import jax
import numpy as np
from jax.sharding import Mesh

AXIS = "devices"


def mesh() -> Mesh:
    """One axis over every device that JAX sees: after ``jax.distributed.initialize``, all hosts'."""
    return Mesh(np.array(jax.devices()), (AXIS,))
