"""The mixture with scikit-learn's conventions."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from .api import fit_mixture
from .graphs.readers.tables import is_instance
from .model.diagonal import DiagonalGaussian
from .model.gaussian import Gaussian, TiedGaussian
from .model.model import Model
from .model.weights import StickBreaking
from .node_data import points_of

FAMILIES = {"full": Gaussian, "tied": TiedGaussian, "diag": DiagonalGaussian}
FLOATS = [np.float64, np.float32]


class BayesianMixture(DensityMixin, BaseEstimator):
    """A replacement for ``BayesianGaussianMixture`` that reports only the components in use.

    Args:
        n_components: The number of components to start with; the number found may be any other.
        covariance_type: "full", "tied" or "diag".
        weight_concentration_prior: The stick-breaking concentration ρ; None for the default.
        model: A `Model` or NumPyro function, in place of the two settings above.
        method: The inference method; None for ``CAVI()``.
        random_state: The seed, or a ``RandomState`` to take one from.

    Attributes:
        posterior_: The `Posterior`, from which ``weights_``, ``means_``, ``covariances_`` (always
            full matrices), ``labels_``, ``n_components_``, ``converged_``, ``n_iter_`` and
            ``lower_bound_`` are copied.
    """

    def __init__(
        self,
        n_components: int = 20,
        *,
        covariance_type: str = "full",
        weight_concentration_prior: float | None = None,
        model: Any = None,
        method: Any = None,
        random_state: Any = 0,
    ):
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.weight_concentration_prior = weight_concentration_prior
        self.model = model
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Infer the mixture."""
        nodes = points_of(X)[1] if is_instance(X, "pandas", "DataFrame") else None
        X = validate_data(self, X, dtype=FLOATS)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        model = self._default_model() if self.model is None else self.model
        found = fit_mixture(
            X, self.method, model, self.n_components, int(seed), nodes=nodes, progress=False
        )
        self.posterior_, self.labels_, self.n_components_ = found, found.labels, found.n_communities
        self.weights_, self.means_, self.covariances_ = (
            found.weights,
            found.means,
            found.covariances,
        )
        self.converged_, self.n_iter_ = found.converged, len(found.elbo)
        self.lower_bound_ = found.elbo[-1] if len(found.elbo) else np.nan
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Infer the mixture and return each row's component."""
        return self.fit(X).labels_

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable component."""
        return self.predict_proba(X).argmax(1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each component."""
        X = self._checked(X)
        return self.posterior_.predict_proba(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's log posterior predictive density."""
        X = self._checked(X)
        return self.posterior_.score_samples(X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def _default_model(self) -> Model:
        if self.covariance_type not in FAMILIES:
            raise ValueError(
                f"covariance_type is {self.covariance_type!r}; choose one of {', '.join(FAMILIES)}"
            )
        rho = self.weight_concentration_prior
        weights = StickBreaking() if rho is None else StickBreaking(rho)
        return Model(weights, FAMILIES[self.covariance_type]())
