"""Further data on the points: known labels, and categorical and continuous attributes."""

from dataclasses import KW_ONLY
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp

from .blocks import Likelihood, Observation
from .diagonal import DiagonalGaussian
from .factors import Dirichlet, Factors
from .scales import column_variances


class Coded(Observation):
    """Columns of categories. Once scaled to the data, ``values`` holds codes 0 … levels − 1.

    None, NaN and the empty string are missing. Codes follow the order of first appearance. Give
    ``levels`` only with values that are such codes already.
    """

    _: KW_ONLY
    levels: int = 0

    def scaled_to(self, rows: Any) -> Self:
        table = np.asarray(rows, dtype=float if self.levels else object).reshape(len(rows), -1)
        if self.levels:
            return self.replace(values=table)
        codes = np.stack([encode(column) for column in table.T], 1)
        return self.replace(values=codes, levels=int(np.nanmax(codes, initial=0)) + 1)

    def features(self, rows: Array) -> Array:
        one_hot = rows[:, :, None] == jnp.arange(self.levels)
        return one_hot.reshape(len(rows), -1).astype(rows.dtype)


class KnownLabels(Coded):
    """Known communities of some points: a point with the c-th distinct label is in component c.

    Unlabelled points may join those components or form new ones. ``noise`` is the probability of
    seeing a label on a point of another component. The default is as good as never.
    """

    name: str = "known_labels"
    _: KW_ONLY
    noise: float = 1e-30
    names: tuple[str, ...] = ()

    def scaled_to(self, rows: Any) -> Self:
        coded = super().scaled_to(rows)
        if self.levels:
            return coded
        labels = (label for label in np.asarray(rows, dtype=object).ravel() if not _missing(label))
        return coded.replace(names=tuple(map(str, dict.fromkeys(labels))))

    def _settings(self) -> dict[str, Any]:
        """Other names compile nothing anew."""
        return {name: value for name, value in super()._settings().items() if name != "names"}

    def priors(self) -> list[str]:
        return [f"{self.name} = the point's component, but for noise"]

    def sample(self, truncation: int) -> Likelihood:
        from numpyro import distributions as dist

        from .distributions import Penalised, columns

        # Only the labelled components have a normalised row, so the normaliser is put back.
        table = self.coefficients({}, truncation)[:, None]
        mass = logsumexp(table, -1)
        return lambda z: columns(Penalised(dist.Categorical(logits=table[z]), -mass[z]))

    def coefficients(self, q: Factors, truncation: int) -> Array:
        return jnp.log(self.noise) * (1 - jnp.eye(truncation, self.levels))


class Categorical(Coded):
    """Categorical attributes, of shape (N,) or (N, A): each component has its own frequencies.

    Their prior is centred on the overall ``frequencies`` and is worth ``strength`` points a level:
    one number, or an (A, 1) array.
    """

    name: str = "categories"
    _: KW_ONLY
    strength: Any = 2.0
    frequencies: Any = None

    @property
    def site(self) -> str:
        return f"{self.name}_probabilities"

    @property
    def concentration(self) -> Array:
        return self.strength * self.levels * self.frequencies

    def scaled_to(self, rows: Any) -> Self:
        coded = super().scaled_to(rows)
        if self.frequencies is not None:
            return coded
        counts = 1 + np.stack([(coded.values == level).sum(0) for level in range(coded.levels)], 1)
        return coded.replace(frequencies=counts / counts.sum(1, keepdims=True))

    def priors(self) -> list[str]:
        return [f"{self.site} ~ Dirichlet(strength * levels * frequencies)"]

    def sample(self, truncation: int) -> Likelihood:
        import numpyro
        import numpyro.distributions as dist

        from .distributions import columns

        with numpyro.plate("components", truncation):
            table = numpyro.sample(self.site, dist.Dirichlet(self.concentration).to_event(1))
        return lambda z: columns(dist.Categorical(table[z]))

    def factors(self, truncation: int) -> Factors:
        return {self.site: Dirichlet(jnp.tile(self.concentration, (truncation, 1, 1)))}

    def update(self, site: str, q: Factors, statistics: Array) -> Dirichlet:
        return Dirichlet(self.concentration + statistics.reshape(len(statistics), -1, self.levels))

    def coefficients(self, q: Factors, truncation: int) -> Array:
        return q[self.site].mean_log.reshape(truncation, -1)


class Continuous(Observation, DiagonalGaussian):
    """Numeric attributes, of shape (N,) or (N, A): independent Gaussians in each component."""

    name: str = "measurements"

    @property
    def sites(self) -> tuple[str, str]:
        return f"{self.name}_means", f"{self.name}_precisions"

    def scaled_to(self, rows: Any) -> Self:
        values = np.asarray(rows, dtype=float).reshape(len(rows), -1)
        if np.isinf(values).any():
            row = np.isinf(values).any(1).argmax()
            raise ValueError(f"row {row} of {self.name} is infinite; use NaN for a missing value")
        variance = column_variances(values) / 2 if self.variance is None else self.variance
        return DiagonalGaussian.scaled_to(self.replace(values=values, variance=variance), values)


def encode(column: np.ndarray) -> np.ndarray:
    """Number the distinct values by first appearance, with NaN for the missing ones."""
    codes: dict[Any, int] = {}
    return np.array([np.nan if _missing(v) else codes.setdefault(v, len(codes)) for v in column])


def _missing(value: Any) -> bool:
    # NaN is unequal to itself, and pandas' NA answers every comparison with NA.
    itself = value == value
    return value is None or not isinstance(itself, bool | np.bool_) or not itself or value == ""
