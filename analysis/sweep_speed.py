"""One CAVI sweep against one iteration of scikit-learn's BayesianGaussianMixture.

    python analysis/sweep_speed.py [--full]

Both start from the same partition of overlapping clusters, in float64, and use every core.
Compilation is excluded. ``--full`` adds the shapes on which scikit-learn needs minutes.
"""

import argparse
import itertools
import timeit
import warnings
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from sklearn.mixture import BayesianGaussianMixture

import comeplus_ppl as cp

QUICK = 4e8
"""The largest N K (D + 8) that runs without ``--full``."""


def seconds(function: Callable[[], object]) -> float:
    """The best of as many runs as fit in half a second, or the only run if it is slower."""
    first = timeit.timeit(function, number=1)
    return min([first, *timeit.repeat(function, number=1, repeat=min(50, int(0.5 / first)))])


def peak_flops() -> float:
    """The speed of a large float32 matrix product."""
    square = jax.numpy.ones((2048, 2048))
    product = jax.jit(partial(jax.numpy.matmul, precision="highest"))
    product(square, square).block_until_ready()
    return 2 * 2048**3 / seconds(lambda: product(square, square).block_until_ready())


def ours(X: np.ndarray, labels: np.ndarray, slow: float) -> float:
    """The best sweep of a fit, as its own trace records them."""
    method = cp.CAVI(max_iter=int(np.clip(5 / slow, 4, 200)), tol=0, moves=False)
    return np.diff(cp.fit_mixture(X, method, truncation=labels.max() + 1, init=labels).times).min()


def theirs(X: np.ndarray, labels: np.ndarray) -> float:
    """The body of scikit-learn's loop. Its public ``fit`` would add a start and a last E step."""
    mixture = BayesianGaussianMixture(n_components=labels.max() + 1, max_iter=0)
    mixture.fit(X[:1000])
    mixture._initialize(X[:10_000], np.eye(labels.max() + 1)[labels[:10_000]])

    def iteration() -> None:
        normaliser, logs = mixture._e_step(X)
        mixture._m_step(X, logs)
        mixture._compute_lower_bound(logs, normaliser)

    return seconds(iteration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    full, peak, rng = parser.parse_args().full, peak_flops(), np.random.default_rng(0)
    warnings.simplefilter("ignore")
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s. The share counts 2 N K (D + 1)(D + 2) operations a")
    print("sweep, those of two dense products with the features; skipped zeros count as done.\n")
    print("| points | dimensions | components | scikit-learn, ms | CAVI, ms | ratio | of peak |")
    print("|---:|---:|---:|---:|---:|---:|---:|")
    for n, d, k in itertools.product((10**4, 10**5, 10**6), (4, 32, 128), (10, 100)):
        if full or n * k * (d + 8) <= QUICK:
            labels = rng.integers(k, size=n)
            X = rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d))
            slow = theirs(X, labels)
            fast = ours(X, labels, slow)
            share = 2 * n * k * (d + 1) * (d + 2) / fast / peak
            times = f"{slow * 1e3:.1f} | {fast * 1e3:.2f} | {slow / fast:.1f}"
            print(f"| {n:,} | {d} | {k} | {times} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
