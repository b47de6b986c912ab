"""The settings of a graph fit."""

from dataclasses import dataclass
from typing import Any, Self

from ..embedding.schedule import Schedule
from ..inference.limits import require_whole


@dataclass(frozen=True, kw_only=True)
class Settings(Schedule):
    """The training `Schedule`, and how communities are drawn from the embedding.

    Attributes:
        truncation: If given, a mixture with this many components decides the communities on the
            raw embeddings, as in the paper, and the edges have no further say.
        rho: ρ, the stick-breaking concentration of the default model.
    """

    truncation: int | None = None
    rho: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.truncation is not None:
            require_whole(truncation=self.truncation)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The schedule and settings of Cavallari et al. (2019), with any ``changes``."""
        published: dict[str, Any] = {
            "num_walks": 10,
            "walk_length": 80,
            "negatives": 5,
            "step_size": 0.025,
            "alpha": 0.1,
            "beta": 1.0,
            "smoothing": 0,
            "truncation": 20,
            "rho": 0.1,
        }
        return cls(**published | changes)
