"""Clustering quality of `fit_mixture` against scikit-learn's BayesianGaussianMixture(20).

    python analysis/vectors_quality.py

Each entry is the mean AMI over three seeds, with the mean number of clusters found.
"""

import warnings

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_mutual_info_score
from sklearn.mixture import BayesianGaussianMixture
from sklearn.preprocessing import scale

import comeplus_ppl as cp

SEEDS = range(3)

METHODS = {
    "`fit_mixture`": lambda X, seed: cp.fit_mixture(X, seed=seed).labels,
    "without moves": lambda X, seed: cp.fit_mixture(X, cp.CAVI(moves=False), seed=seed).labels,
    "scikit-learn": lambda X, seed: BayesianGaussianMixture(
        n_components=20, random_state=seed
    ).fit_predict(X),
}


def real() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    names = ("iris", "wine", "breast_cancer", "digits")
    return {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}


def generated() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(2024)
    grid, sheared, heavy = rng.integers(36, size=1000), *rng.integers(6, size=(2, 800))
    shears = rng.normal(size=(6, 13, 13)) / 13**0.5
    return {
        "one Gaussian, 30-D": (rng.normal(size=(1000, 30)), np.zeros(1000)),
        "6 x 6 grid, 2-D": (6 * np.c_[grid // 6, grid % 6] + rng.normal(size=(1000, 2)), grid),
        "sheared, 13-D": (
            rng.normal(size=(6, 13))[sheared]
            + np.einsum("nij,nj->ni", shears[sheared], rng.normal(size=(800, 13))),
            sheared,
        ),
        "heavy tails, 4-D": (
            4 * rng.normal(size=(6, 4))[heavy] + rng.standard_t(4, size=(800, 4)),
            heavy,
        ),
        "unequal sizes, 30-D": datasets.make_blobs(
            [500, 200, 100, 50, 30, 20], 30, cluster_std=4, random_state=0
        ),
        "two moons, 2-D": datasets.make_moons(600, noise=0.08, random_state=0),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"| data | true clusters | {' | '.join(METHODS)} |\n|---|{'---:|' * (len(METHODS) + 1)}")
    for group in (real, generated):
        scores = []
        for name, (X, truth) in group().items():
            found = [[method(scale(X), seed) for seed in SEEDS] for method in METHODS.values()]
            ami = np.mean([[adjusted_mutual_info_score(truth, z) for z in f] for f in found], 1)
            sizes = np.mean([[len(set(z)) for z in f] for f in found], 1)
            cells = " | ".join(f"{a:.2f} ({k:.0f})" for a, k in zip(ami, sizes, strict=True))
            print(f"| {name} | {len(set(truth))} | {cells} |", flush=True)
            scores.append(ami)
        means = " | ".join(f"**{mean:.3f}**" for mean in np.mean(scores, 0))
        print(f"| **mean, {group.__name__}** | | {means} |")


if __name__ == "__main__":
    main()
