"""How far below CAVI's ELBO does SVI end, by gradients alone?

    python analysis/svi_gap.py

CAVI starts from the true labels. SVI starts from labels of which four in ten were shuffled.
"""

import numpy as np

import comeplus_ppl as cp

SHAPES = [(150, 2), (400, 8), (800, 32)]
FAMILIES = {"free": cp.Gaussian(), "paper": cp.PaperGaussian()}


def clusters(points: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Three unit-variance clusters whose centres are 8 apart, and their labels, largest first."""
    labels = np.searchsorted([0.4, 0.73], np.arange(points) / points)
    angles = 2 * np.pi * labels / 3
    X = np.random.default_rng(0).normal(size=(points, dimensions))
    X[:, :2] += 8 / np.sqrt(3) * np.stack([np.cos(angles), np.sin(angles)], 1)
    return X, labels


def scrambled(labels: np.ndarray) -> np.ndarray:
    """The labels, with four in ten shuffled. The sizes, and so the order of the sticks, stay."""
    rng, start = np.random.default_rng(0), labels.copy()
    chosen = rng.random(len(labels)) < 0.4
    start[chosen] = rng.permutation(start[chosen])
    return start


def main() -> None:
    print("| points | dimensions | family | CAVI's ELBO | gap at start | gap at end | steps |")
    print("|---|---|---|---|---|---|---|")
    for points, dimensions in SHAPES:
        X, labels = clusters(points, dimensions)
        start = scrambled(labels)
        for name, family in FAMILIES.items():
            model = cp.Model(components=family)
            exact = cp.fit_mixture(X, cp.CAVI(tol=1e-9, moves=False), model, 3, init=labels).elbo[
                -1
            ]
            first = cp.Posterior.from_memberships(X, start, model).elbo[-1]
            trace = cp.fit_mixture(X, cp.SVI(), model, 3, init=start).elbo
            print(
                f"| {points} | {dimensions} | {name} | {exact:.1f} | {exact - first:.0f} "
                f"| {exact - trace[-1]:.3f} | {100 * len(trace)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
