"""Categorical and continuous attributes with missing values. On a graph: ``--attributes FILE``."""

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import comeplus_ppl as cp


def demo() -> dict[str, float]:
    """AMI on overlapping clusters: alone, with informative attributes, and with shuffled ones."""
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=600)
    X = 3.5 * np.eye(3, 2)[z] + rng.normal(size=(600, 2))
    team = np.array(["red", "green", "blue"])[np.where(rng.random(600) < 0.8, z, (z + 1) % 3)]
    table = {
        "team": np.where(rng.random(600) < 0.2, None, team),
        "age": np.where(rng.random(600) < 0.2, np.nan, rng.normal(30 + 10 * z, 4)),
    }
    shuffled = {name: rng.permutation(column) for name, column in table.items()}
    models = {
        "no": cp.Model(),
        "informative": cp.Model(observations=cp.attributes(table)),
        "shuffled": cp.Model(observations=cp.attributes(shuffled)),
    }
    return {
        name: adjusted_mutual_info_score(z, cp.fit_mixture(X, model=model).labels)
        for name, model in models.items()
    }


if __name__ == "__main__":
    scores = demo()
    for name, score in scores.items():
        print(f"AMI with {name} attributes: {score:.2f}")
