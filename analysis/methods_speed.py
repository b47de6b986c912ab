"""CAVI against SVI, and Gibbs against NUTS, on one model, with compilation excluded.

    python analysis/methods_speed.py

Each pair starts from the same labels. Every fit is made twice, and the second is timed.
"""

import time

import numpy as np
from svi_gap import clusters, scrambled

import comeplus_ppl as cp
from comeplus_ppl.inference.diagnostics import mixing

SHAPES = [(150, 2, 5), (600, 8, 3), (600, 8, 5)]
"""Points, dimensions and truncation. There are three clusters, and spare components slow mixing."""


def timed(X: np.ndarray, start: np.ndarray, method, size: int) -> tuple[cp.Posterior, float]:
    for _ in range(2):
        began = time.perf_counter()
        posterior = cp.fit_mixture(X, method, truncation=size, init=start, progress=False)
    return posterior, time.perf_counter() - began


def variational(X: np.ndarray, labels: np.ndarray, size: int) -> str:
    """Seconds until each first reaches SVI's final ELBO, from labels with four in ten shuffled."""
    start = scrambled(labels)
    svi, _ = timed(X, start, cp.SVI(), size)
    cavi, _ = timed(X, start, cp.CAVI(tol=0, max_iter=200, moves=False), size)
    slow, fast = (np.min(p.times[p.elbo >= svi.elbo[-1]], initial=np.inf) for p in (svi, cavi))
    return f"{slow:.2f} | {fast:.4f} | {slow / fast:.0f}"


def samplers(X: np.ndarray, labels: np.ndarray, size: int) -> str:
    """The least bulk ESS among the weights, means and log likelihood, for each second of a fit."""
    methods = cp.NUTS(chains=2, draws=300), cp.Gibbs(chains=2, draws=2000)
    fits = (timed(X, labels, method, size) for method in methods)
    slow, fast = (mixing(posterior.inference).ess / seconds for posterior, seconds in fits)
    return f"{slow:.0f} | {fast:.0f} | {fast / slow:.1f}"


def main() -> None:
    print("| N | D | K | SVI, s | CAVI, s | ratio | NUTS, ESS/s | Gibbs, ESS/s | ratio |")
    print("|---|---|---|---|---|---|---|---|---|")
    for points, dimensions, size in SHAPES:
        problem = *clusters(points, dimensions), size
        cells = points, dimensions, size, variational(*problem), samplers(*problem)
        print("| {} | {} | {} | {} | {} |".format(*cells), flush=True)


if __name__ == "__main__":
    main()
