"""Finite ComE: exactly K communities, with Dirichlet weights."""

import numpy as np

import comeplus_ppl as cp

model = cp.Model(weights=cp.Dirichlet(components=4, concentration=5.0))


def demo() -> tuple[np.ndarray, cp.Posterior]:
    """Simulate weights and points from the model, and infer the weights back."""
    tight = model.replace(components=cp.Gaussian(spread=400.0, variance=1.0, dof=20.0))
    truth = cp.simulate(tight, np.zeros((1000, 2)))
    return np.sort(truth["proportions"])[::-1], cp.fit_mixture(truth["x"], model=model)


if __name__ == "__main__":
    weights, posterior = demo()
    print(posterior.model, posterior, sep="\n")
    print("true weights:    ", weights.round(3))
    print("inferred weights:", posterior.weights.round(3))
