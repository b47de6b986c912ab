"""Two places where the paper's printed equations mislead.

    python analysis/errata.py [GRAPH]

1. Equation (12), as printed, lowers the ELBO that it should raise.
2. The fixed identity covariance of equation (2) collapses a real embedding: that of GRAPH, or by
   default that of the Les Misérables graph.
"""

import sys

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np

import comeplus_ppl as cp
from comeplus_ppl.inference.updates import (
    collect,
    expected_log_joint,
    global_step,
    natural_parameters,
)

STARTS, SWEEPS, TRUNCATION = 20, 60, 6
PAPER = cp.Model(cp.StickBreaking(0.1), cp.PaperGaussian())


class PrintedSticks(cp.StickBreaking):
    """Equation (12) as printed: E log π_k + Σ_{j≤k} E log π_j."""

    def expected_log_weights(self, q):
        return q["sticks"].mean_log + jnp.cumsum(q["sticks"].mean_log)


@jax.jit
def bounds(model, weights, X, responsibilities):
    """The true ELBO over a run whose local step takes its weights' term from ``weights``."""

    def sweep(state, _):
        q, bound = global_step(model, collect(model, state[1], (X,)), state[0])
        return (
            q,
            jax.nn.softmax(
                expected_log_joint(
                    model, natural_parameters(model.replace(weights=weights), q), (X,)
                )
            ),
        ), bound

    q, _ = global_step(model, collect(model, responsibilities, (X,)))
    return jax.lax.scan(sweep, (q, responsibilities), length=SWEEPS)[1]


def misprint() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2)) + 3 * np.eye(3, 2)[rng.integers(3, size=200)]
    starts = rng.dirichlet(np.ones(TRUNCATION), size=(STARTS, len(X)))
    model = PAPER.scaled_to(X)
    print("| equation (12) | runs in which the ELBO fell | largest fall | mean final ELBO |")
    print("|---|---:|---:|---:|")
    for name, weights in {"as printed": PrintedSticks(0.1), "corrected": model.weights}.items():
        with jax.enable_x64(True):
            runs = np.array([bounds(model, weights, X, start) for start in starts])
        falls = np.max(-np.diff(runs), 1, initial=0)
        fell = f"{(falls > 1e-6).sum()} of {STARTS}"
        print(f"| {name} | {fell} | {falls.max():.2f} | {runs[:, -1].mean():.2f} |")


def collapse(graph: object) -> None:
    embeddings = cp.fit(graph).embeddings
    unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    print("\n| embedding | variance a column | communities, fixed I | communities, free S_k |")
    print("|---|---:|---:|---:|")
    for name, X in {"as trained": embeddings, "scaled to unit length": unit}.items():
        same_priors = cp.Gaussian(**vars(PAPER.components.scaled_to(X)))
        fixed, free = (
            cp.fit_mixture(X, cp.CAVI(max_iter=SWEEPS, moves=False), model).n_communities
            for model in (PAPER, PAPER.replace(components=same_priors))
        )
        print(f"| {name} | {X.var(0).mean():.3f} | {fixed} | {free} |")


if __name__ == "__main__":
    misprint()
    collapse(sys.argv[1] if len(sys.argv) > 1 else nx.les_miserables_graph())
