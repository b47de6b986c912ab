"""The hand-written steps against autodiff of the losses, written out pair by pair."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import comeplus_ppl as cp
from comeplus_ppl.embedding.pull import community_pull
from comeplus_ppl.embedding.skipgram import Table, descend, pair_weights

NODES, LENGTH, SHARED, NEGATIVES = 6, 7, 3, 5


def stated_loss(embeddings, contexts, walks, noise, window):
    """Word2vec's loss, averaged over the window that it draws and over the shared negatives."""
    pairs = np.array(
        [
            (walk[i], walk[j], *negatives)
            for walk, negatives in zip(walks, noise, strict=True)
            for reach in range(1, window + 1)
            for i in range(LENGTH)
            for j in range(LENGTH)
            if 0 < abs(i - j) <= reach
        ]
    )
    scores = (embeddings @ contexts.T)[pairs[:, :1], pairs[:, 1:]]
    near, far = jax.nn.log_sigmoid(scores[:, 0]), jax.nn.log_sigmoid(-scores[:, 1:])
    return -(near + NEGATIVES * far.mean(1)).sum() / window


@pytest.mark.parametrize(("offset", "window"), [(0, 1), (NODES, 3)], ids=["O1", "O2"])
def test_a_step_follows_the_gradient_of_the_stated_loss(offset, window):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2 * NODES, 4)).astype(np.float32)
    walks, noise = rng.integers(NODES, size=(2, LENGTH)), rng.integers(NODES, size=(2, SHARED))
    step = 1e-3
    with jax.default_matmul_precision("highest"):
        expected = jax.grad(
            lambda v: stated_loss(v[:NODES], v[offset : offset + NODES], walks, noise, window)
        )(vectors)
        table = Table(jnp.array(vectors), jnp.zeros(2 * NODES))
        weights = pair_weights(LENGTH, window, NEGATIVES, SHARED)
        moved = descend(table, walks[None], noise[None], np.ones(1), weights, offset, step)

    np.testing.assert_allclose((vectors - moved.vectors) / step, expected, atol=5e-3)


@pytest.fixture(scope="module")
def posterior():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    points = rng.normal(size=(200, 2)) * [1, 0.1] + labels[:, None]
    memberships = 0.9 * np.eye(2)[labels] + 0.05
    return cp.Posterior.from_memberships(points, memberships, cp.Model(), 32)


def expected_precisions(posterior):
    dof, tril = (array[posterior.components] for array in posterior.q["precision_trils"])
    return dof[:, None, None] * tril @ tril.mT


def log_likelihoods(posterior, points):
    """Σ_k ξ_ik log N(x_i; τ_k, (E Λ_k)⁻¹), which differs from O3's term by a constant."""
    gaussians = zip(posterior.means, np.linalg.inv(expected_precisions(posterior)), strict=True)
    each = np.array([stats.multivariate_normal(*g).logpdf(points) for g in gaussians])
    return (each.T * posterior.memberships).sum(1)


def test_a_small_pull_is_the_papers_step_on_o3(posterior):
    beta, step = 0.7, 1e-5
    offsets = posterior.vectors[:, None] - posterior.means
    precisions = expected_precisions(posterior)
    gradients = np.einsum("ik,kde,ike->id", posterior.memberships, precisions, offsets)

    pull = community_pull(posterior, beta, step)
    np.testing.assert_allclose(pull, -beta * step * gradients, rtol=1e-4)


def test_the_largest_pull_never_passes_the_top_of_a_likelihood(posterior):
    pull = community_pull(posterior, 1.0, np.inf)
    short, top, far = (
        log_likelihoods(posterior, posterior.vectors + t * pull) for t in (0.9, 1, 1.1)
    )
    assert (top > short).all()
    assert (top > far).mean() > 0.8
