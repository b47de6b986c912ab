"""ComE+ exactly as published: unit priors, ρ = 0.1, and q(ψ_k) = N(τ_k, I)."""

import numpy as np

import comeplus_ppl as cp

model = cp.Model(weights=cp.StickBreaking(concentration=0.1), components=cp.PaperGaussian())


def demo() -> tuple[np.ndarray, cp.Posterior]:
    """Simulate from the model, with means held far enough apart for its fixed I to resolve."""
    held = {
        "sticks": np.array([0.4, 0.5, 0.999]),
        "means": np.array([[-5.0, 0.0], [5.0, 0.0], [0.0, 7.0]]),
    }
    truth = cp.simulate(model, np.zeros((300, 2)), truncation=3, given=held)
    return truth["assignments"], cp.fit_mixture(truth["x"], model=model)


if __name__ == "__main__":
    truth, posterior = demo()
    print(posterior.model, posterior, f"means:\n{posterior.means.round(2)}", sep="\n")
