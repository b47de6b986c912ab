"""Known labels for some points. On a graph: ``comeplus fit GRAPH --labels FILE``."""

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import comeplus_ppl as cp


def demo() -> dict[str, float]:
    """AMI on the unlabelled points of overlapping clusters, without and with 10% of the labels."""
    wide = cp.Model(cp.Dirichlet(4, 100.0), cp.Gaussian(variance=1.0, dof=100.0))
    corners = 2.2 * np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    truth = cp.simulate(wide, np.zeros((400, 2)), given={"means": corners})
    X, z = truth["x"], truth["assignments"]
    hidden = np.arange(len(z)) % 10 > 0
    labelled = cp.Model(observations=(cp.KnownLabels(np.where(hidden, np.nan, z)),))
    return {
        name: adjusted_mutual_info_score(z[hidden], cp.fit_mixture(X, model=model).labels[hidden])
        for name, model in {"without": cp.Model(), "with": labelled}.items()
    }


if __name__ == "__main__":
    scores = demo()
    for name, score in scores.items():
        print(f"AMI {name} known labels: {score:.2f}")
