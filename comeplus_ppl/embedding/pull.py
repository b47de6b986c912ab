"""O3: the step that draws each embedding towards its communities."""

from dataclasses import replace

import numpy as np

from ..inference.posterior import Posterior


def community_pull(posterior: Posterior, beta: float, largest_step: float) -> np.ndarray:
    """Find the (nodes, dimensions) change of one gradient step on O3.

    A tight community has a steep likelihood, across which a fixed step would throw its members. So
    no node's step exceeds the one to the top of its own likelihood along the gradient, which the
    curvature gives, and β is the share of that way which it goes.

    Args:
        posterior: The mixture, whose gradient in a point is ∇_x Σ_k ξ_ik E[log p(x_i | z_i = k)].
        beta: β.
        largest_step: The step size over K, from O3's factor β/K.
    """
    points, gradients = posterior.vectors, posterior.point_gradients()
    squares = np.einsum("ij,ij->i", gradients, gradients)
    probes = 0.01 * points.std() / np.sqrt(np.where(squares > 0, squares, 1))
    probed = replace(posterior, vectors=points + probes[:, None] * gradients)
    flattening = gradients - probed.point_gradients()
    curvatures = np.einsum("ij,ij->i", gradients, flattening)
    to_top = np.divide(probes * squares, curvatures, np.zeros_like(squares), where=curvatures > 0)
    return (beta * np.minimum(to_top, largest_step)[:, None] * gradients).astype(np.float32)
