"""O3: the step that draws each embedding towards its communities."""

import numpy as np

from ..inference.posterior import Posterior


def community_pull(posterior: Posterior, beta: float, largest_step: float) -> np.ndarray:
    """Find the (nodes, dimensions) change of one gradient step on O3.

    A tight community has a steep likelihood, across which a fixed step would throw its members. So
    a node's full step is no longer than the way to its communities' centre, and ends sooner where
    its likelihood peaks, by the secant rule. β is the share of that step which it takes.

    Args:
        posterior: The mixture, whose gradient in a point is ∇_x Σ_k ξ_ik E[log p(x_i | z_i = k)].
        beta: β.
        largest_step: The step size over K, from O3's factor β/K.
    """
    points, memberships = posterior.vectors, posterior.sparse_memberships.astype(np.float32)
    centres = memberships.T @ points / memberships.sum(axis=0)[:, None]
    gradients = posterior.point_gradients()
    rises = np.einsum("ij,ij->i", gradients, gradients) + np.float32(1e-30)
    reaches = np.linalg.norm(memberships @ centres - points, axis=1) / np.sqrt(rises)
    beyond = posterior.point_gradients(at=points + reaches[:, None] * gradients)
    falls = np.maximum(-np.einsum("ij,ij->i", gradients, beyond), 0)
    steps = np.minimum(reaches * rises / (rises + falls), largest_step)
    return (beta * steps[:, None] * gradients).astype(np.float32)
